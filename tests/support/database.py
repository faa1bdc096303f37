"""Reads every table, whatever tables there are."""

import base64
import re
import zlib
from contextlib import suppress

import psycopg

from deskhand.store.packing import decompress

_TABLES = "select tablename from pg_tables where schemaname = 'deskhand'"
_BASED = "select packed, packed_event(base) from events where base is not null"
_BASE64 = re.compile(r'original"+: ?"+([A-Za-z0-9+/=]+)')
_HEX = re.compile(r"\\x((?:[0-9a-f]{2})+)")


def everything(url):
    with psycopg.connect(url, options="-c deskhand.reach=service -c timezone=UTC") as link:
        return {
            table: sorted(row for (row,) in link.execute(f"select t::text from deskhand.{table} t"))
            for (table,) in link.execute(_TABLES).fetchall()
        }


def tables_with(url, *words):
    pattern = re.compile("|".join(map(re.escape, words)), re.IGNORECASE)
    tables = everything(url)
    # These cannot be opened from their own row alone.
    with psycopg.connect(url, options="-c deskhand.reach=service -c search_path=deskhand") as link:
        based = link.execute(_BASED).fetchall()
    tables["events"] += [decompress(packed, decompress(base)).decode() for packed, base in based]
    return {name for name, rows in tables.items() if any(pattern.search(_opened(e)) for e in rows)}


def query(url, text, *values):
    with psycopg.connect(url, options="-c search_path=deskhand,public") as link:
        cursor = link.execute(text, values or None)
        return cursor.fetchall() if cursor.description else None


def _opened(row):
    hidden = [*map(base64.b64decode, _BASE64.findall(row)), *map(bytes.fromhex, _HEX.findall(row))]
    for each in hidden.copy():
        with suppress(zlib.error):
            hidden.append(decompress(each))
    return " ".join([row, *(each.decode(errors="ignore") for each in hidden)])
