"""What column names mean, in English, German, French, Spanish, Portuguese, Italian and Dutch."""

import re
import unicodedata
from functools import lru_cache

from facloc.records import record


@lru_cache(maxsize=4096)
def words_of(header: str) -> tuple[str, ...]:
    """'CustomerID' and 'Längengrad (°)' as ('customer', 'id') and ('langengrad',)."""
    letters = "".join(char for char in unicodedata.normalize("NFKD", header) if not unicodedata.combining(char))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", letters)
    return tuple(re.findall(r"[^\W_]+|%", spaced.casefold()))


def name_words(header: str) -> tuple[str, ...]:
    """The same without a unit in brackets at the end."""
    return words_of(re.sub(r"(?<=\S)\s*[(\[].*[)\]]\s*$", "", header))


def plain_name(header: str) -> str:
    """'Store ID', 'store_id' and 'STOREID (old)' all as 'storeid'."""
    return "".join(name_words(header))


def terms(spaced: str) -> tuple[str, ...]:
    """A list of names, written with spaces between them, in the form that `plain_name` gives."""
    return tuple(spaced.replace("_", "").split())


@record
class Role:
    """How the column for one purpose is known. Every entry is a plain name."""

    names: tuple[str, ...]
    outright: tuple[str, ...] = ()  # Of those, the ones that win over the rest.
    hints: tuple[str, ...] = ()  # Words that count inside a longer name.
    is_text: bool = False

    def is_hinted_by(self, header: str) -> bool:
        words = set(name_words(header))
        return bool(words & set(self.hints)) and not words & (_ABOUT_A_PLACE if self.is_text else _ABOUT_A_FIGURE)


# In 'demand_id' or 'Capacity used' these words make the column something other than the figure itself.
_ABOUT_A_FIGURE = set(
    terms(
        "id no nr code key type class group category segment zone region point node name date rank score index "
        "share pct percent % growth change std sd stdev var variance cv error used free left met unmet cost price"
    )
)
_ABOUT_A_PLACE = set(
    terms("id population size type tax manager date from origin bill billing plant warehouse dc depot")
)
_DEMAND = terms("demand demands bedarf nachfrage demande demanda domanda vraag")
_CAPACITY = terms("capacity kapazitat kapazitaet capacite capacidad capacidade capacita capaciteit")
_LATITUDE = terms("lat latitude breitengrad latitud latitudine breedtegraad")
_LONGITUDE = terms("lon lng long longitude langengrad laengengrad longitud longitudine lengtegraad")

CUSTOMERS = terms("customer kunde client cliente klant")
NAMES = terms("name bezeichnung nom nombre nome naam")
TOWNS = terms("city town ort stadt ville ciudad cidade citta stad plaats")
POSTCODES = terms("zip zip_code postcode postal_code plz postleitzahl code_postal codigo_postal cep")
_STATES = terms("state province state_province bundesland provincia provincie estado")
_COUNTRIES = terms("country land pays pais paese")
ADDRESS_PARTS = ("postcode", "city", "region", "country")
ROW_NUMBERS = terms("index objectid oid fid row row_number rowid unnamed_0 index_level_0")
SUMMARIES = terms("min max total totals sum mean average avg median stddev summe gesamt totale totaal")

ROLES = {
    "x": Role(terms("x easting point_x x_coord x_coordinate coord_x x_koordinate rechtswert coordenada_x")),
    "y": Role(terms("y northing point_y y_coord y_coordinate coord_y y_koordinate hochwert coordenada_y")),
    # Breite and Länge are also a parcel's width and length, so they yield to any other coordinates.
    "lat": Role((*_LATITUDE, "intptlat"), hints=(*_LATITUDE, "breite", "breedte")),
    "lon": Role((*_LONGITUDE, "intptlong", "intptlon"), hints=(*_LONGITUDE, "lange", "laenge", "lengte")),
    "demand": Role(
        (
            *_DEMAND,
            *terms("weight volume quantity qty population"),
            *terms("menge jahresmenge jahresbedarf gewicht volumen einwohner bevolkerung"),
            *terms("quantite poids habitants cantidad peso poblacion habitantes quantidade populacao"),
            *terms("quantita popolazione abitanti hoeveelheid aantal jaarvraag bevolking inwoners"),
        ),
        outright=_DEMAND,
        hints=_DEMAND,
    ),
    # Ids are tried in this order.
    "id": Role(
        (
            *terms("id site_id store_id customer_id facility_id location_id geoid"),
            *terms("name site store customer facility zip zip_code postcode city"),
            *terms("customer_no customer_number kundennummer kunden_nr klantnummer code_client id_client id_cliente"),
            *CUSTOMERS[1:],
            *NAMES[1:],
        )
    ),
    "plant_cost": Role(
        terms("plant_cost opening_cost setup_cost build_cost building_cost construction_cost capex investment"),
        outright=("plantcost",),
    ),
    "overhead": Role(
        terms("overhead overheads annual_overhead annual_fixed_cost yearly_fixed_cost fixed_cost_per_year opex"),
        outright=("overhead",),
    ),
    # One-off or yearly; the name does not say.
    "fixed_cost": Role(
        terms("fixed_cost fixed_costs fixkosten cout_fixe costo_fijo coste_fijo custo_fixo costo_fisso vaste_kosten")
    ),
    "capacity": Role(
        (*_CAPACITY, *terms("max_capacity supply angebot offre oferta offerta aanbod")),
        outright=("capacity", "maxcapacity"),
        hints=(*_CAPACITY, "supply"),
    ),
    "handling_cost": Role(terms("handling_cost handling_costs handling handling_rate"), outright=("handlingcost",)),
    "closing_cost": Role(terms("closing_cost closing_costs closure_cost"), outright=("closingcost",)),
    "transport_rate": Role(terms("transport_rate")),
    "inbound_rate": Role(terms("inbound_rate rate"), outright=("inboundrate",)),
    "share": Role(terms("share shares share_% % percent pct anteil"), outright=("share",)),
    "k": Role(("k",)),
    "postcode": Role(
        (*POSTCODES, *terms("postal zip5 cp")), hints=terms("zip zipcode postcode postal plz"), is_text=True
    ),
    "city": Role((*TOWNS, *terms("locality suburb woonplaats localidad comune")), TOWNS, hints=TOWNS, is_text=True),
    # A column called region is often a sales region, so it yields to a state.
    "region": Role(
        (*_STATES, *terms("region st prov state_code county canton kanton")), _STATES, hints=_STATES, is_text=True
    ),
    "country": Role((*_COUNTRIES, *terms("country_code country_region nation")), hints=_COUNTRIES[:1], is_text=True),
}
FIGURES = (
    "plant_cost",
    "overhead",
    "fixed_cost",
    "capacity",
    "handling_cost",
)  # The roles of a facility's own figures.
KNOWN_NAMES = {name for role in ROLES.values() for name in role.names} - {"%", *TOWNS[1:]}


def is_identifier(header: str) -> bool:
    """Whether numbers under this header label rows and measure nothing."""
    words, name = name_words(header), plain_name(header)
    if not words or name in (*ROLES["id"].names, *ROW_NUMBERS, *POSTCODES):
        return True
    return words[-1] in ("id", "oid", "code", "no", "nr") or words[0] == "id"
