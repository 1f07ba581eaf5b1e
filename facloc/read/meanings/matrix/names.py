"""Headers as routing tools write them. They choose among readings that fit the data, and never overrule it."""

from facloc.read.cells.vocabulary import CUSTOMERS, NAMES, ROW_NUMBERS, name_words, plain_name, terms

_SUFFIXES = ("", *terms("id oid no nr number code index idx"), *NAMES)
_SITES = (*CUSTOMERS, *terms("site store demand demand_point"))
_FACILITIES = terms("facility candidate depot warehouse plant dc hub lager entrepot almacen deposito magazijn")
_ORIGINS = terms("from origin orig input source src start von origine origen origem van")
_DESTINATIONS = terms("to destination dest dst target end nach ziel destino destinazione naar")
DISTANCE = terms("distance dist")
_MEASURES = {
    *DISTANCE,
    *terms("distances length km kilometers kilometres mi miles meters metres cost"),
    *terms("time duration durations minutes hours seconds traveltime drivetime"),
    *terms("entfernung distanz fahrzeit dauer duree temps distancia tiempo duracion tempo distanza afstand reistijd"),
}
_QUALIFIERS = terms("total travel drive driving road network")


def _with_suffixes(stems: tuple[str, ...]) -> set[str]:
    return {stem + suffix for stem in stems for suffix in _SUFFIXES}


SITE_NAMES, FACILITY_NAMES = _with_suffixes(_SITES) - {"demand"}, _with_suffixes(_FACILITIES)
DESTINATION_NAMES = _with_suffixes(_DESTINATIONS)
_END_NAMES = SITE_NAMES | FACILITY_NAMES | DESTINATION_NAMES | _with_suffixes(_ORIGINS)


def is_end(header: str) -> bool:
    """Whether it names one end of a trip, as 'from_id' and 'Depot' do and 'Depot (North)' does not."""
    return plain_name(header) in _END_NAMES and not header.rstrip().endswith((")", "]"))


def is_row_number(header: str) -> bool:
    """Whether it is one that programs give to the row numbers they save."""
    return plain_name(header) in ("", *ROW_NUMBERS)


def is_measure(header: str) -> bool:
    return bool(_MEASURES & set(name_words(header)))


def is_only_measure(header: str) -> bool:
    """Whether it could not be a place: 'Total_Miles', but not 'Miles City'."""
    return is_measure(header) and set(name_words(header)) <= {*_MEASURES, *_QUALIFIERS, "m", "s", "min"}
