import pytest

from longmemgen.ingest.screen import personal_data

FOUND = {
    "e-mail address": ["Write to Jo.Doe+news@mail.example.co.uk.", r"<jo\_doe@example.com>"],
    "phone number": [
        "(415) 555-0132",
        "It is 415-555-0132.",
        "415.555.0132",
        "+44 20 7946 0958",
        "+14155550132",
        "ring 020 7946 0958 today",
        "01 23 45 67 89",
        "Call me at 4155550132",
        "My phone number is 555-0132",
    ],
    # Put together here, so that scanners of this repository do not take them as real.
    "secret": [
        "sk-" + "aB3" * 12,
        "sk-" + "abcdefgh" * 5,
        "sk-proj-" + "aB3_" * 12,
        "AKIA" + "A1B2" * 4,
        "ghp\\_" + "a1" * 18,
        "hf_" + "aB" * 17,
        "-----BEGIN RSA " + "PRIVATE KEY-----",
        "postgres://app:" + "s3cr3t@db:5432/app",
        'API_KEY = "' + "9f8e" * 8 + '"',
        "my password is " + "Tr0ub4dor&3",
    ],
}
HARMLESS = [
    "On 2023-05-20 at 14:30, or 01-02-2023, we sold 1,234,567 units for $1 200 000.",
    "The host 192.168.100.200 runs 10.0.19041.1234; pi is 3.1415926535.",
    "ISBN 978-3-16-148410-0, order 4155550132, years 1999-2004, row 100 200 300 4000 500.",
    "@app.route('/') and logo@2x.png and git@github.com:a/b.git and react@18.2.0",
    'api_key = "YOUR_API_KEY_GOES_RIGHT_HERE"; password = request.form1.password',
    "task-management-for-Teams-2024",
    "postgres://user:password@localhost/db, key = sha256_of_the_whole_document(text)",
]


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind in FOUND for text in FOUND[kind]])
def test_contact_details_and_secrets_are_found(kind, text):
    assert personal_data(["Hello.", text]) == kind


@pytest.mark.parametrize("text", HARMLESS)
def test_dates_amounts_and_code_pass(text):
    assert personal_data([text]) is None
