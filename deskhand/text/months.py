"""The names of months and weekdays. The `calendar` module's would change with the locale."""

# A row a month: the English name, its abbreviation, then other spellings and languages.
_ROWS = (
    "january jan januar janvier enero gennaio janeiro januari",
    "february feb februar février febrero febbraio fevereiro februari",
    "march mar märz mars marzo março maart",
    "april apr avril abril aprile",
    "may may mai mayo maggio maio mei",
    "june jun juni juin junio giugno junho",
    "july jul juli juillet julio luglio julho",
    "august aug août agosto augustus",
    "september sep sept septembre septiembre settembre setembro",
    "october oct oktober octobre octubre ottobre outubro",
    "november nov novembre noviembre novembro",
    "december dec dezember décembre diciembre dicembre dezembro",
)
MONTH_NUMBERS = {name: number for number, row in enumerate(_ROWS, 1) for name in row.split()}
"""From a name in lower case, in any of the languages, to 1 for January and so on."""
MONTH_NAMES = tuple(row.split()[0] for row in _ROWS)
MONTH_ABBREVIATIONS = tuple(row.split()[1] for row in _ROWS)
ENGLISH_MONTH = f"(?:{'|'.join([*MONTH_NAMES, 'sept', *MONTH_ABBREVIATIONS])})"
"""A pattern, for use with re.IGNORECASE."""
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
