"""Currency codes, and the size of each one's minor unit."""

from functools import cache

from babel import numbers

# ISO 4217's list of 2026-01-01, where the exponent is not 2. Babel has only the digits that are usually shown:
# none for the forint, though payment systems count it in hundredths.
_CODES_BY_EXPONENT = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
_WITHDRAWN_WITH_NO_MINOR_UNIT = "ADP BYR ESP ITL LUF MGF TRL"
_EXPONENTS = {code: exponent for exponent, codes in _CODES_BY_EXPONENT.items() for code in codes.split()}
_EXPONENTS |= dict.fromkeys(_WITHDRAWN_WITH_NO_MINOR_UNIT.split(), 0)

_all_codes = cache(numbers.list_currencies)


def currency_code(value: object) -> str:
    code = str(value).strip().upper()
    if code not in _all_codes():
        raise ValueError("it is not an ISO 4217 currency code, such as EUR")
    return code


def exponent_of(code: str) -> int:
    return _EXPONENTS.get(code, 2)
