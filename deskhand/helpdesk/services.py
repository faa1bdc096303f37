"""Only tests/support/http_client.py still imports this."""

from deskhand.app.bootstrap import App


class Services:
    @staticmethod
    def of(app: App) -> App:
        return app
