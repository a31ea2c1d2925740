import pytest

from sendonce_core.rules.errors import Rejected
from sendonce_core.spreadsheets.cells import variable_name
from sendonce_core.spreadsheets.reading import read_sheet
from tests.broadcasts.steps import draft, upload
from tests.support.harness import MINUTE

PEOPLE = [("ann@buyer.example", "Zoë, Ann"), ("bo@buyer.example", "Bo")]


def people(file):
    sheet = read_sheet(file.encode())
    name = sheet.column("first_name")
    return [(row.cells[sheet.email_column], row.cells[name]) for row in sheet.rows if not row.error]


@pytest.mark.parametrize(
    "file",
    [
        'email,first_name\nann@buyer.example,"Zoë, Ann"\nbo@buyer.example,Bo',
        '\ufeffEmail Address,First Name\r\nann@buyer.example,"Zoë, Ann"\r\nbo@buyer.example,Bo\r\n',
        "First name;E-Mail\nZoë, Ann;ann@buyer.example\nBo;bo@buyer.example\n",
        "EMAIL\tFIRST NAME\rann@buyer.example\tZoë, Ann\rbo@buyer.example\tBo\r",
        "sep=;\nE-Mail-Adresse;First Name;;\nann@buyer.example;Zoë, Ann;;\n;;;\nbo@buyer.example;Bo;;\n",
        'Customer email\n\n,email,First Name\n,ann@buyer.example,"Zoë, Ann"\n,bo@buyer.example,Bo',
        'From ops@fern.example, May\nemail,First Name\nann@buyer.example,"Zoë, Ann"\nbo@buyer.example,Bo',
        'email,first_name\nann@buyer.example,"Zoë, Ann" \nbo@buyer.example,\u200eBo\xa0',
        ' email , first name \n ann@buyer.example , "Zoë, Ann"\n\n\nbo@buyer.example, Bo ',
        'Recipient,Email,First Name\nA,ann@buyer.example,"Zoë, Ann"\nRecipient,Email,First Name\nB,bo@buyer.example,Bo',
    ],
)
def test_files_as_people_save_them_read_the_same(file):
    assert people(file) == PEOPLE


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("email,name\nann@buyer.example,Zoë".encode("cp1252"), "CSV UTF-8"),
        ("email\nann@buyer.example".encode("utf-16"), "CSV UTF-8"),
        ("email\nann@buyer.example".encode("utf-16-le"), "CSV UTF-8"),
        (b"ann@buyer.example,bo@buyer.example", "more than one address"),
        ("email,name\nann@buyer.example,Zo\ufffd".encode(), "CSV UTF-8"),
        (b"", "no email column"),
        (
            b"Email,E-Mail\na@buyer.example,b@buyer.example",
            'more than one email column: "Email" and "E-Mail"',
        ),
        (b"email,name,name\na@buyer.example,A,B", '"name" twice'),
    ],
)
def test_a_file_that_cannot_be_read_says_why(file, cause):
    with pytest.raises(Rejected, match=cause):
        read_sheet(file)


def test_a_row_of_data_is_not_taken_for_the_headings():
    assert people("first_name,email,contact_by\nBo,,email\nAl,al@x.example,post") == [
        ("", "Bo"),
        ("al@x.example", "Al"),
    ]


def test_headings_become_variable_names():
    assert [variable_name(heading) for heading in (" First Name ", "Größe (cm)")] == [
        "first_name",
        "größe_cm",
    ]


def test_bad_rows_come_back_by_their_number_while_good_ones_go_in(stack, store):
    content = {
        "en": {"subject": "{{ first_name }}", "text": "t"},
        "de": {"subject": "{{ ['First Name'] }}!", "text": "t"},
    }
    path = draft(store, content=content)
    file = """Newsletter, May

Email,First Name,Language
ann@buyer.example,"Ann
Lee",
nobody,No,en
,Empty,en
bo@buyer.example,Bo,DE
cy@buyer.example,Cy,Smith,en
ANN@buyer.example,Again,en
di@buyer.example,"Di,en
ed@buyer.example,Ed,en
"""
    answer = upload(store, f"{path}/recipients", file)
    assert (answer["added"], answer["duplicates"]) == (3, 1)
    causes = {5: "@", 6: "no email address", 8: "4 cells under 3 headings", 10: "quotation mark"}
    assert [row["row"] for row in answer["rejected"]] == list(causes)
    assert all(causes[row["row"]] in row["error"] for row in answer["rejected"])

    store.post(f"{path}/send")
    stack.advance(MINUTE)
    assert sorted(email["subject"] for email in store.inbox) == ["Ann Lee", "Bo!", "Ed"]


def test_a_language_that_is_unknown_is_refused_in_plain_words(store):
    answer = upload(store, f"{draft(store)}/recipients", "email,language\nann@buyer.example,Martian")
    assert answer["rejected"] == [
        {"row": 2, "error": "language: must be a language code, such as en or de-AT"}
    ]


def test_suppressions_import_with_their_types(store):
    file = "E-Mail;Type\nAnn@Buyer.example;Hard Bounce\nbo@buyer.example;\n"
    file += "cy@buyer.example;maybe\nann@buyer.example;bounced"
    answer = upload(store, "email-suppressions?type=unsubscribe", file)
    assert (answer["added"], answer["duplicates"], [row["row"] for row in answer["rejected"]]) == (2, 1, [4])
    assert upload(store, "email-suppressions?type=unsubscribe", file)["added"] == 0
    assert {(row["email"], row["type"]) for row in store.all("email-suppressions")} == {
        ("ann@buyer.example", "hard_bounce"),
        ("bo@buyer.example", "unsubscribe"),
    }


@pytest.mark.parametrize(
    "cell",
    [
        "\xa0ann@buyer.example\u200b",
        "\u202aann@\u200bbuyer.example\u202c",
        "\ufeffann@buyer.example",
        "MAILTO:ann@buyer.example?subject=Hi",
        "'ann@buyer.example",
        '="ann@buyer.example"',
        '"Lee, Ann" <ann@buyer.example>',
        '\xa0"ann@buyer.example;"\xa0',
    ],
)
@pytest.mark.parametrize("top", ["E\u200bmail\xa0\n", ""])
def test_marks_around_an_address_do_no_harm(store, top, cell):
    upload(store, "email-suppressions", top + cell)
    assert [row["email"] for row in store.all("email-suppressions")] == ["ann@buyer.example"]


def test_a_stray_quotation_mark_costs_one_row_and_a_pair_of_them_is_refused(store):
    path = f"{draft(store)}/recipients"
    file = 'Email,Name\nal@buyer.example,"Al\nbo@buyer.example,Bo\ncy@buyer.example,"Cy"\n'
    answer = upload(store, path, file)
    assert (answer["added"], [row["row"] for row in answer["rejected"]]) == (2, [2])
    refusal = upload(store, path, file.replace('"Cy', "Cy"), expect=400)
    assert "row 2 opens a quotation" in refusal["message"]


def test_cells_become_values_that_a_template_can_test(stack, store):
    subject = "{{ first_name }} {{ town | default: 'far' }}{% if vip %} VIP{% endif %}"
    content = {"en": {"subject": subject, "text": "t"}, "de": {"subject": "Hallo", "text": "t"}}
    path = draft(store, content=content, data={"first_name": "friend"})
    file = """Email,First Name,VIP,Town,Language
al@buyer.example,,,,English
bo@buyer.example,True,FALSE,Ely,English (UK)
cy@buyer.example,Cy,TRUE,,
di@buyer.example,Di,,,Deutsch
ed@buyer.example,Ed,,,german"""
    upload(store, f"{path}/recipients", file)
    store.post(f"{path}/send")
    stack.advance(MINUTE)
    subjects = sorted(email["subject"] for email in store.inbox)
    assert subjects == ["Cy far VIP", "Hallo", "Hallo", "True Ely", "friend far"]


def test_a_corrected_row_replaces_a_recipient_only_when_asked(store):
    path = draft(
        store, [{"to": "al@buyer.example"}], {"en": {"subject": "{{ name }} {{ town }}", "text": "t"}}
    )
    file = "email,name,town\nal@buyer.example,Al,Ely"
    upload(store, f"{path}/recipients", file)
    [failure] = store.post(f"{path}/send", {"dry_run": True})["render_failures"]
    assert "name" in failure["reason"]
    assert "town" in failure["reason"]
    assert upload(store, f"{path}/recipients?replace=true", file)["duplicates"] == 1
    trial = store.post(f"{path}/send", {"dry_run": True})
    assert (trial["recipients"], trial["sample"]["subject"]) == (1, "Al Ely")


def test_headings_that_differ_only_in_case_are_both_kept(stack, store):
    subject = "{{ Notes }}/{{ NOTES }}/{{ notes | default: 'unsure' }}"
    path = draft(store, content={"en": {"subject": subject, "text": "t"}})
    upload(store, f"{path}/recipients", "Email,Notes,NOTES\nal@buyer.example,,b\nbo@buyer.example,a,b")
    store.post(f"{path}/send")
    stack.advance(MINUTE)
    assert sorted(email["subject"] for email in store.inbox) == ["/b/b", "a/b/unsure"]


def test_a_cell_of_several_lines_below_a_stray_quotation_mark_is_whole():
    file = 'email,first_name\nal@x.example,"Al\nbo@x.example,Bo\ncy@x.example,"Cy\n\xa0""C"" Lee"'
    assert people(file) == [("bo@x.example", "Bo"), ("cy@x.example", 'Cy\n\xa0"C" Lee')]
