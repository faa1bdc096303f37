from tests.support.mail_servers import box, dovecot

__all__ = ["box", "dovecot"]
