"""Bytes to text."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaycheck_analyzers._read.files.text import decode_text, read_text
from swaycheck_analyzers._read.tables.read import read_table

WORDINGS = [
    ("cp1252", "The café"),
    ("cp1252", "Nestlé"),
    ("cp1252", "Müller"),
    ("cp1252", "A profit of €5m"),
    ("cp1252", "The “loyal” ones"),
    ("cp1252", "It’s the firm"),
    ("cp1252", "Die Größe der Firma"),
    ("cp1252", "La société a conservé ses clients"),
    ("cp1252", "La compañía perdió clientes"),
    ("cp1250", "Spółka utrzymała klientów"),
    ("cp1250", "Společnost si udržela zákazníky"),
    ("cp1251", "Отток клиентов"),
    ("cp1251", "Компанія зберегла клієнтів"),
    ("koi8-r", "Компания сохранила клиентов"),
    ("cp1253", "Η εταιρεία διατήρησε τους πελάτες"),
    ("cp1254", "Şirket müşterilerini korudu"),
    ("cp1255", "החברה שמרה על הלקוחות"),
    ("cp1256", "احتفظت الشركة بالعملاء"),
    ("cp874", "บริษัทรักษาลูกค้าไว้ได้"),
    ("gbk", "客户流失率很高"),
    ("cp950", "客戶流失率很高"),
    ("cp932", "顧客の解約率"),
    ("euc-jp", "同社は顧客を維持した"),
    ("cp949", "회사는 고객을 유지했다"),
]


def pairs(wording):
    return f"positive,negative\r\n{wording}: 77%,{wording}: 23%\r\n"


@pytest.mark.parametrize(("encoding", "wording"), WORDINGS)
def test_a_short_table_in_a_code_page_gives_its_text_and_a_warning(encoding, wording, save):
    table = read_table(save(pairs(wording).encode(encoding)))
    assert table.rows == [{"positive": f"{wording}: 77%", "negative": f"{wording}: 23%"}]
    assert [notice.code for notice in table.notices] == ["encoding"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_short_table_in_unicode_gives_its_text_without_a_warning(encoding, pack, save):
    for _, wording in WORDINGS:
        table = read_table(save(pack(pairs(wording).encode(encoding))))
        assert (table.texts("positive"), table.notices) == ([f"{wording}: 77%"], [])


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff\x1a`"), max_size=8)
    | st.sampled_from(["%PDF-é", "\x1b$B$3\x1b(B", '<meta charset="shift_jis">\\~', "+AGE-", "a\0\0\0"])
)
def test_valid_utf8_is_always_read_as_utf8(text):
    notices = []
    assert (decode_text("file", text.encode(), notices), notices) == (text, [])


@pytest.mark.parametrize("gap", ["\n", " "])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1250", "cp1251", "cp1252", "gbk"])
def test_a_large_file_is_read_rightly_when_only_its_end_shows_the_encoding(encoding, gap, save):
    wording = next(text for name, text in WORDINGS if name == encoding.replace("utf-8", "gbk"))
    text = f"kept 77%,lost 23%{gap}" * 50_000 + f"{wording}: 77%,{wording}: 23%\n"
    assert read_text(save(text.encode(encoding)))[-200:] == text[-200:]


def test_western_names_are_not_taken_for_baltic_ones(save):
    text = "agent,text\nZoë,The café kept 77%.\nMüller,Costs rose by €5m.\nZoë,I agree with Müller.\n"
    assert read_text(save(text.encode("cp1252"))) == text


def test_the_warning_names_the_line_and_shows_a_word_as_it_was_read(save):
    [notice] = read_table(save(pairs("Spółka straciła klientów").encode("cp1250"))).notices
    assert "line 2 is not UTF-8. It was read as cp1250, which gives 'Spółka'." in notice.message


def test_utf8_that_is_cut_inside_its_last_character_loses_only_that(save):
    notices = []
    assert (read_text(save("отток\nрост".encode()[:-1]), notices), notices) == ("отток\nрос", [])


def test_a_stray_byte_late_in_utf8_is_replaced(save):
    notices, text = [], "отток\n" * 200
    assert read_text(save(text.encode() + b"it\x92s\n"), notices) == text + "it\ufffds\n"
    assert "line 201 is not UTF-8. The stray bytes were replaced." in notices[0].message
