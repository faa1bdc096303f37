"""The messages are model-written."""

import time
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.text.values.reader import MAX_MESSAGE_LENGTH, find_address_span, read_value

EUROPE = ("DE", "NL", "FR", "ES", "GB", "IE", "AT")
PARTS = ("line1", "line2", "city", "region", "postal_code", "country")
MAPLE = "12 Maple Ave||Portland|OR|97205|US"


def read(text, countries=("US",), previous=None):
    return read_value(
        "address",
        text,
        today=date(2026, 3, 4),
        day_first=False,
        countries=countries,
        was_asked=False,
        previous=previous,
    )


def parts(address):
    return address and "|".join(address[part] for part in PARTS)


@pytest.mark.parametrize(
    "text",
    [
        "12 Maple Ave, Portland, OR 97205",
        "12 maple ave portland or 97205",
        "can u send #W1234567 to 12 Maple Ave, Portland, Oregon 97205 instead",
        "order 5521 12 Maple Ave Portland OR 97205",
        "Send 2 lamps to 12 Maple Ave in Portland Oregon, 97205. Thanks!",
        "The address for my order: 12 Maple Ave, Portland, OR 97205, USA",
        "Hi,\r\n\r\nAnn Lee\r\n12 Maple Ave\r\nPortland, OR 97205\r\nUnited States\r\n\r\nAnn",
        "Street: 12 Maple Ave\nCity: Portland\nState: Oregon\nZip: 97205",
        "We're at 12 Maple Ave these days, in Portland, Oregon, and the zip code is 97205",
        "It's 12 Maple Ave, that's in Portland, OR, USA, 97205",
        "12 Maple Ave, Portland 97205",
        "12 Maple Ave, Portland 97205 OR",
        "12 Maple Ave, Portland, OR 97205\nJordan Lee",
        "12 Maple Ave, Portland, OR 97204, sorry, 97205",
        "Change it from 9 Oak St, Dover, DE 19901 to 12 Maple Ave, Portland, OR 97205",
        "Use 12 Maple Ave, Portland, OR 97205, not 9 Oak St, Dover, DE 19901",
        "Old address: 9 Oak St, Dover, DE 19901\nNew address: 12 Maple Ave, Portland, OR 97205",
        "It says 9 Oak St, Dover DE 19901 but should go to 12 Maple Ave, Portland OR 97205",
        "I moved from 9 Oak St to 12 Maple Ave, Portland, OR 97205",
        "12 Maple Ave, Portland, OR 97205. Again: 12 MAPLE AVE, PORTLAND, OR 97205",
    ],
)
def test_an_address_is_found_in_any_wording(text):
    assert parts(read(text)) == MAPLE


US_FORMS = """
350 5th Ave, Suite 3300, New York, N.Y. 10118 > 350 5th Ave|Suite 3300|New York|NY|10118
1600 pennsylvania ave nw washington dc 20500 > 1600 Pennsylvania Ave NW||Washington|DC|20500
8 o'neil st apt 3c ann arbor mi 48104-1234 > 8 O'Neil St|Apt 3C|Ann Arbor|MI|48104-1234
9 Oak St #4, St. Louis, MO 63101 > 9 Oak St|#4|St. Louis|MO|63101
Apt 4, 9 Oak St., Miami FL 33101 > 9 Oak St.|Apt 4|Miami|FL|33101
9 Oak St, Dover, DE 19901, unit B > 9 Oak St|unit B|Dover|DE|19901
9 Oak St, Bldg 2, 3rd floor, Dover, DE 19901 > 9 Oak St|Bldg 2, 3rd floor|Dover|DE|19901
9 Oak St, c/o Acme, Dover, DE 19901 > 9 Oak St|c/o Acme|Dover|DE|19901
I'm at 9 Oak Way now, Apt 8, in Reno, Nevada 89509. > 9 Oak Way|Apt 8|Reno|NV|89509
9 oak st apt a dover de 19901 > 9 Oak St|Apt A|Dover|DE|19901
9 Oak St, Dover, DE 19901. The unit number is 3 > 9 Oak St|unit 3|Dover|DE|19901
1 42nd St Fort Wayne IN 46802 > 1 42nd St||Fort Wayne|IN|46802
P.O. Box 120, Helena, Montana 59601 > P.O. Box 120||Helena|MT|59601
123 N 400 W, Salt Lake City, UT 84103 > 123 N 400 W||Salt Lake City|UT|84103
10455 County Road 12, Fairhope, AL 36532 > 10455 County Road 12||Fairhope|AL|36532
1221 Avenue of the Americas, New York, NY 10020 > 1221 Avenue of the Americas||New York|NY|10020
5 Elm Ct, Charleston, West Virginia 25301 > 5 Elm Ct||Charleston|WV|25301
22 1/2 Mill St, King of Prussia, PA 19406 > 22 1/2 Mill St||King of Prussia|PA|19406
37-12 Broadway Astoria NY 11103 > 37-12 Broadway||Astoria|NY|11103
9 oak st west palm beach fl 33401 > 9 Oak St||West Palm Beach|FL|33401
20 el camino real, san mateo ca 94401 > 20 El Camino Real||San Mateo|CA|94401
4 Pine Dr, Lake in the Hills, IL 60156 > 4 Pine Dr||Lake in the Hills|IL|60156
SEND IT TO 9 OAK ST, GARY, IN 46402 > 9 OAK ST||GARY|IN|46402
"""
EUROPEAN_FORMS = """
Hauptstraße 5, 10115 Berlin Thanks > Hauptstraße 5||Berlin||10115|DE
Bitte an Unter den Linden 7a, 10117 Berlin schicken > Unter den Linden 7a||Berlin||10117|DE
an die zeil 12, 60313 frankfurt am main bitte > Zeil 12||Frankfurt am Main||60313|DE
Send order 55210 to Kölner Str. 3 in D-53113 Bonn Germany > Kölner Str. 3||Bonn||53113|DE
Straße des 17. Juni 135, 10623 Berlin. Danke > Straße des 17. Juni 135||Berlin||10623|DE
Mariahilfer Straße 12/3, Top 4, 1070 Wien, Österreich > Mariahilfer Straße 12/3|Top 4|Wien||1070|AT
Laan van Meerdervoort 52-II, 2517am Den Haag > Laan van Meerdervoort 52-II||Den Haag||2517 AM|NL
to 12 rue des Lilas, 75011 Paris instead > 12 rue des Lilas||Paris||75011|FR
3 bis avenue Foch, Bât B, 13100 Aix-en-Provence > 3 bis avenue Foch|Bât B|Aix-en-Provence||13100|FR
a calle de Alcalá, 45, 3º B, 28014 Madrid > calle de Alcalá, 45|3º B|Madrid|M|28014|ES
Gran Vía 8, 48001 Bilbao, Spain > Gran Vía 8||Bilbao|BI|48001|ES
4 Elm Road, Leeds LS1 4AB > 4 Elm Road||Leeds||LS1 4AB|GB
flat 2, 4 elm close newcastle upon tyne ne14ab > 4 Elm Close|Flat 2|Newcastle upon Tyne||NE1 4AB|GB
221B Baker Street, Marylebone, London, NW1 6XE, UK > 221B Baker Street|Marylebone|London||NW1 6XE|GB
7 Dame Street, Dublin 2, D02 X285 > 7 Dame Street||Dublin 2||D02 X285|IE
3 Main St, Kinsale, Co Cork, P17 AB12 >
3 Main St, Kinsale, Co Cork, P17 AC12, Ireland > 3 Main St||Kinsale|Co. Cork|P17 AC12|IE
"""


def rows(table):
    return [[cell.strip() for cell in row.split(">")] for row in table.strip().splitlines()]


@pytest.mark.parametrize(("text", "expected"), rows(US_FORMS))
@pytest.mark.parametrize("countries", [("US",), (*EUROPE, "US")])
def test_us_addresses_are_split_into_their_parts(text, expected, countries):
    assert parts(read(text, countries)) == f"{expected}|US"


@pytest.mark.parametrize(("text", "expected"), rows(EUROPEAN_FORMS))
@pytest.mark.parametrize("countries", [EUROPE, ("US", *reversed(EUROPE))])
def test_european_addresses_are_split_into_their_parts(text, expected, countries):
    assert parts(read(text, countries)) == (expected or None)


def test_the_line_for_people_names_a_country_other_than_the_default():
    assert read("9 oak st apt 2 dover de 19901")["text"] == "9 Oak St, Apt 2, Dover, DE 19901"
    assert read("Zeil 5, 60313 Frankfurt", ("AT", "DE"))["text"].endswith("Frankfurt, Germany")


@pytest.mark.parametrize(
    "text",
    [
        "12 Maple Ave, Portland, OR",
        "12 Maple Ave, Portland, NY 97205",
        "12 Maple Ave, Portland, Oregn 97205",
        "12 Maple Ave, OR 97205",
        "5 Elm St, Vermont 05401",
        "12 Maple Ave, Portland, 97205, Maine",
        "20 el camino real san mateo ca 94401",
        "12 rue des Lilas, 75011 Paris",
        "order 5521 Maple Ave, Portland, OR 97205",
        "#5521 Maple Ave, Portland, OR 97205",
        "send 5521 to Maple Ave, Portland, OR 97205",
        "12 Maple Ave, Portland, OR 97205 or 9 Oak St, Dover, DE 19901",
        "12 Maple Ave, Portland, OR 97205 or 97204",
        "I moved from 9 Oak St, Dover, DE 19901 to 12 Maple Ave",
        "Please don't send it to 9 Oak St, Dover, DE 19901",
        "9 Oak St, Dover, DE 19901 is my old address",
        "12 <b>Maple</b> Ave, Portland, OR 97205",
        "I want 2 power banks, the 20000 one or 10000",
        "Size 9, 10000 points",
        "Hauptstraße 5, 1010 Wien, Switzerland",
        "4 Elm Road, Leeds LS1 4AB",
    ],
)
def test_a_doubtful_address_is_not_read(text):
    assert read(text, ("US", "DE", "AT")) is None


def test_an_unknown_country_code_is_an_error():
    with pytest.raises(ValueError, match="'USA' is not an ISO country code"):
        read("hello", ("USA",))


AMENDMENTS = """
actually it's apartment 5, not 4 > 77 Birch Hill Rd, Apt 5, Burlington, VT 05401
the apartment number is 6b > 77 Birch Hill Rd, Apt 6B, Burlington, VT 05401
5, not 4 > 77 Birch Hill Rd, Apt 5, Burlington, VT 05401
yes but it's Suite 12 > 77 Birch Hill Rd, Suite 12, Burlington, VT 05401
yes but add Building C > 77 Birch Hill Rd, Apt 4, Building C, Burlington, VT 05401
there's no apartment number > 77 Birch Hill Rd, Burlington, VT 05401
zip should be 05402 > 77 Birch Hill Rd, Apt 4, Burlington, VT 05402
sorry, 05402 > 77 Birch Hill Rd, Apt 4, Burlington, VT 05402
change the zip from 05401 to 05402 and make it apt 9 > 77 Birch Hill Rd, Apt 9, Burlington, VT 05402
not 77 but 79 > 79 Birch Hill Rd, Apt 4, Burlington, VT 05401
it's 79 birch hill > 79 Birch Hill Rd, Apt 4, Burlington, VT 05401
the house number is 79 > 79 Birch Hill Rd, Apt 4, Burlington, VT 05401
It's Birch Hill Lane, not Rd. > 77 Birch Hill Lane, Apt 4, Burlington, VT 05401
Beech not Birch > 77 Beech Hill Rd, Apt 4, Burlington, VT 05401
the city is South Burlington, zip 05403 > 77 Birch Hill Rd, Apt 4, South Burlington, VT 05403
no, 9 Birch Grove St > 9 Birch Grove St, Burlington, VT 05401
no, 9 Oak St > 9 Oak St, Burlington, VT 05401
the state is right, apt 5 > 77 Birch Hill Rd, Apt 5, Burlington, VT 05401
yes >
yes the flat 2 pack >
it's Dover, DE not Burlington >
yes, apt 4 is right >
not apt 4 >
the city is wrong >
apt 5 or apt 6 >
zip should be 10001 >
yes, order 05402 >
yes, and cancel order #123 >
I want 2 lamps, not 4 >
my mother, not Birch >
yes, and add the unit I ordered >
no, 9 Oak St, Montpelier >
no, 9 Oak St, Apt 2, Dover >
no, 9 Oak St, Apt 2, Dover, DE >
no, Montpelier 05602 >
"""


@pytest.mark.parametrize(("text", "expected"), rows(AMENDMENTS))
def test_a_partial_correction_amends_the_earlier_address(text, expected):
    amended = read(text, previous=read("77 Birch Hill Rd, Apt 4, Burlington, VT 05401"))
    assert (amended["text"] if amended else "") == expected


def test_a_european_address_is_amended():
    previous = read("Hauptstraße 5, 10115 Berlin", EUROPE)
    assert read("7, nicht 5", EUROPE, previous)["text"] == "Hauptstraße 7, 10115 Berlin"
    assert read("It's Hauptstraße 7", EUROPE, previous)["line1"] == "Hauptstraße 7"
    assert read("PLZ ist 10117", EUROPE, previous)["postal_code"] == "10117"


@pytest.mark.parametrize("unit", ["1 ", "1 a ", "05401 ", "apt ", "not a ", "Aa ", "a.", " ", "-"])
def test_repetitive_and_overlong_messages_are_quick(unit):
    previous = read("12 Maple Ave, Portland, OR 97205", ())
    read("zeil 1, 60313 frankfurt, 1 rue x, 75011 paris, dam 1, 1012 ab amsterdam", ())
    started = time.process_time()
    assert read((unit * MAX_MESSAGE_LENGTH)[:MAX_MESSAGE_LENGTH], (), previous) is None
    assert read(unit * 1_000_000 + previous["text"]) is None
    assert time.process_time() - started < 2


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    lead=st.sampled_from(["", "Send #W7001 to ", "order 44812 goes to ", "I have 2 kids.\n"]),
    number=st.integers(1, 99_999),
    name=st.sampled_from(["Cedar", "N Lincoln", "Old Mill", "42nd", "Martin Luther King"]),
    kind=st.sampled_from(["St", "Avenue", "Blvd", "Ln", "Court", "Drive"]),
    unit=st.sampled_from(["", "Apt 7", "Suite 210", "Unit 3B"]),
    place=st.sampled_from(
        [("Boise", "ID", "83702"), ("San Jose", "CA", "95112"), ("Fort Wayne", "IN", "46802")]
    ),
    separator=st.sampled_from([", ", "\n", " "]),
    tail=st.sampled_from(["", ".", " instead", ", thanks", "\n\nCall 555-0100"]),
    is_lower=st.booleans(),
)
def test_a_written_address_is_read_back(
    lead, number, name, kind, unit, place, separator, tail, is_lower
):
    line1, (city, region, code) = f"{number} {name} {kind}", place
    written = separator.join(filter(None, [line1, unit, city, f"{region} {code}"]))
    text = (lead + written + tail).lower() if is_lower else lead + written + tail
    address = read(text)
    assert parts(address) == f"{line1}|{unit}|{city}|{region}|{code}|US"
    assert find_address_span(text, ("US",)) == (len(lead), len(lead + written))
    assert read(address["text"]) == address
