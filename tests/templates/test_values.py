"""Money, numbers, dates and nil. The expected values are Shopify's Liquid's, unless the docs say otherwise."""

from decimal import Decimal

import pytest

from sendonce_core.templates.rendering import syntax_error
from tests.templates.filling import filled

DATA = {
    "free": "0.00",
    "five": "5.00",
    "ten": "10.00",
    "tenth": 0.1,
    "tiny": 0.00005,
    "exact": Decimal("19.90"),
    "cell": None,
    "mixed": [1, None, True],
    "lines": [
        {"n": "a", "price": "100.00"},
        {"n": "b"},
        {"n": "c", "price": "20.10"},
        {"n": "d", "price": 0},
    ],
}


@pytest.mark.parametrize(
    ("minor", "code", "shown"),
    [
        (114800, "HUF", "HUF1,148"),
        (114850, "HUF", "HUF1,148.50"),
        *(
            (114801, code, f"{code}1,148.01")
            for code in ("IDR", "COP", "RSD", "ALL", "AFN", "PKR", "MGA", "LAK")
        ),
        (1148, "ISK", "ISK1,148"),
        (1148, "KRW", "₩1,148"),
        (1148000, "IQD", "IQD1,148"),
        (1148250, "IQD", "IQD1,148.250"),
        (1148250, "KWD", "KWD1,148.250"),
        (11482, "CLF", "CLF1.1482"),
        (-0.1, "USD", "$0.00"),
        ("-1999", "usd", "-$19.99"),
    ],
)
def test_minor_units_are_iso_4217s_and_none_is_lost(minor, code, shown):
    assert filled("{{ minor | money: code, minor_units: true }}", {"minor": minor, "code": code}) == shown


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("1148.5 | money: 'HUF'", "HUF1,148.50"),
        ("12 | money: 'USD', minor_units: 'false'", "$12.00"),
        ("59.7 | divided_by: 3", "19.9"),
        ("0.7 | divided_by: tenth | floor", "7"),
        ("2.1 | divided_by: 0.3 | ceil", "7"),
        ("10.0 | divided_by: 3 | times: 3 | floor", "10"),
        ("20 | divided_by: 7.0", "2.857142857142857"),
        ("20 | divided_by: 7.0 | number", "2.857142857142857"),
        ("-7 | divided_by: 2", "-4"),
        ("ten | divided_by: 4", "2.5"),
        ("-7.5 | modulo: 2", "0.5"),
        ("0.3 | modulo: tenth", "0.0"),
        ("'12345678901234567.89' | plus: 0.02", "12345678901234567.91"),
        ("exact | times: 3 | minus: tenth", "59.6"),
        ("'1E+2' | abs", "100.0"),
        ("ten | at_least: five | at_most: '9.5'", "9.5"),
        ("5.666 | round: 1.2", "5.7"),
        ("1.005 | round: '2'", "1.01"),
        ("1250 | round: -2", "1300"),
        ("-2.5 | round: cell", "-3"),
        ("tiny", "0.00005"),
        ("lines | sum: 'price'", "120.1"),
        ("lines | sort: 'price' | map: 'n' | join", "d c a b"),
        ("lines | where: 'price', 20.1 | map: 'n'", "c"),
        ("lines | where: 'price' | map: 'n'", "acd"),
        ("lines | reject: 'price', 100 | map: 'n'", "bcd"),
        ("lines | find_index: 'price', free", "3"),
        ("lines | has: 'price', 100", "true"),
        ("lines | map: 'price' | join: ','", "100.00,,20.10,0"),
        ("mixed", "1true"),
        ("'ab' | remove_last: 'a' | replace_last: 'b', 'c'", "c"),
        ("'a b' | truncatewords: 2", "a b"),
    ],
)
def test_the_value_of(expression, result):
    assert filled(f"{{{{ {expression} }}}}", DATA) == result


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("free == 0", True),
        ("0 != free", False),
        ("five > 0", True),
        ("five <= 5", True),
        ("ten > five", True),
        ("exact == 19.9", True),
        ("tenth == '0.10'", True),
        ("mixed contains '1.0'", True),
        ("(1..9) contains five", True),
        ("'01234' == '1234'", False),
        ("'' == 0", False),
        ("true == 1", False),
        ("true > 0", False),
        ("false == blank", True),
        ("false == empty", False),
        ("free == blank", False),
        ("cell", False),
        ("cell == 0 or cell >= 0 or cell < 0", False),
    ],
)
def test_whether(condition, holds):
    assert filled(f"{{% if {condition} %}}True{{% else %}}False{{% endif %}}", DATA) == str(holds)


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("{% case five %}{% when 4, 5 %}five{% else %}other{% endcase %}", "five"),
        ("{% for n in (4..five) %}{{ n }}{% endfor %}", "45"),
        ("{% for n in (1..9) limit: five offset: cell %}{{ n }}{% endfor %}", "12345"),
        ("{% for n in (1..9) limit: 0 %}{{ n }}{% else %}none{% endfor %}", "none"),
        ("a {%- echo -%} b{% liquid %}c{% if true %}{% liquid\n%}{% echo %}d{% endif %}", "abcd"),
    ],
)
def test_tags(source, result):
    assert filled(source, DATA) == result


@pytest.mark.parametrize(
    "call", ["upcase", "slice: 0, 2", "sort", "reverse", "uniq", "join", "map: 'a'", "first", "remove: cell"]
)
def test_null_prints_nothing_and_takes_a_default(call):
    assert filled(f"{{{{ cell | {call} }}}}/{{{{ cell | {call} | default: 'x' }}}}", DATA) == "/x"


@pytest.mark.parametrize(
    ("codes", "result"),
    [
        ("%z %:z %::z %:::z", "+0530 +05:30 +05:30:00 +05:30"),
        ("%-d|%e|%_m|%03d|%-j|%k|%l|%-I", "5| 5| 3|005|64| 9| 9|9"),
        ("%L %3N %6N %N", "012 012 012345 012345000"),
        ("%^b %^A %#p %P %10B", "MAR FRIDAY am am      March"),
        ("%D %F %T %R %r %v", "03/05/27 2027-03-05 09:07:03 09:07 09:07:03 AM  5-MAR-2027"),
        ("%C %y %G %V %U %W %u %w %s %Ey %%d", "20 27 2027 09 09 09 5 5 1804217823 27 %d"),
    ],
)
def test_format_codes(codes, result):
    assert filled(f"{{{{ '2027-03-05T09:07:03.012345+05:30' | date: '{codes}' }}}}") == result


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("date: 'long', timezone: 'Europe/Berln'", "'Europe/Berln': it is not an IANA time zone"),
        ("datetime: 'long', 'Europe'", "'Europe': it is not an IANA time zone"),
        ("date: '%Y %Q'", "%Q in '%Y %Q': it has an unknown format code"),
        ("date: '%:d'", "unknown format code"),
        ("date: '%999Y'", "unknown format code"),
        ("date: 'DD/MM/YYYY'", "'DD/MM/YYYY': a style is short"),
        ("money: 'EURO'", "'EURO': it is not an ISO 4217"),
        ("money: 'EUR', minor_units: 'cents'", "'cents': it is neither true nor false"),
        ("times: '1,5'", "'1,5': it is not a number"),
        ("modulo: 0.0", "divided by zero"),
        ("round: 'two'", "'two': it is not a number"),
        ("truncate: 'ten'", "not a whole number"),
        ("slice: 1, 2.2", "not a whole number"),
        ("concat: 'a'", "not a list"),
    ],
)
def test_a_literal_that_cannot_work_is_refused_on_saving(call, cause):
    error = syntax_error(f"\n{{% if never %}}{{{{ value | {call} }}}}{{% endif %}}", html=True)
    assert error.startswith("line 2: ")
    assert cause in error


def test_a_loop_option_that_cannot_work_is_refused_on_saving():
    error = syntax_error("{% for a in b limit: 'few' %}{% endfor %}", html=True)
    assert error == "line 1: the loop's limit is not a number"


def test_split_drops_the_empty_items_at_the_end():
    assert filled('{{ tags | split: "," | join: "+" }}', {"tags": ",a,,b,,"}) == "+a++b"
