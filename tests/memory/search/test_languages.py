# ruff: noqa: RUF001
from unicodedata import normalize

import pytest

from ledger.projectors.recall_topics import distinctive

EXACT = [
    ("परीक्षण", "हर सुबह परीक्षण चलता है"),
    ("ज़रूरी", "यह बदलाव ज़रूरी था"),
    ("সার্ভার", "আজ সার্ভার বন্ধ ছিল"),
    ("தரவுத்தளம்", "தரவுத்தளம் மெதுவாக உள்ளது"),
    ("ข้อมูล", "สำรองข้อมูลทุกวัน"),
    ("ទិន្នន័យ", "រក្សាទុកទិន្នន័យរាល់ថ្ងៃ"),
    ("ဒေတာ", "နေ့တိုင်းဒေတာသိမ်းသည်"),
    ("שלום", "אמרנו שָׁלוֹם לשרת"),
    ("كتب", "هو كَتَبَ التقرير"),
    ("میخواهم", "من می\u200cخواهم بروم"),
    ("ΟΔΟΣ", "η οδός έκλεισε"),
    ("istanbul", "İSTANBUL ofisi kapalı"),
    ("STRASSE", "eine lange Straße"),
    ("елка", "Ёлка стоит"),
    ("dữ liệu", normalize("NFD", "sao lưu dữ liệu")),
    ("서버", normalize("NFD", "서버가 느립니다")),
    ("ọ̀rọ̀", "ọ̀rọ̀ yìí dára"),
]
INFLECTED = [
    ("очередь", "Мы очистили очереди вчера"),
    ("серверами", "Перезапусти сервер"),
    ("ملفات", "حذفنا الملفات القديمة"),
    ("الخادم", "توقف الطلب والخادم"),
    ("Haus", "Wir bauen Häuser"),
    ("Abfragen", "Die Abfrage ist langsam"),
    ("Datenbank", "Datenbanken sichern"),
    ("Konfiguration", "Die Serverkonfiguration ist kaputt"),
    ("Konfigurationen", "Die Konfiguration ist kaputt"),
    ("déployer", "Nous avons déployé hier"),
    ("configurar", "Ya configuramos los puertos"),
    ("atualização", "As atualizações não chegaram"),
    ("tabella", "Le tabelle sono vuote"),
    ("bestand", "De bestanden zijn weg"),
    ("tiedosto", "Virhe oli tiedostossa"),
    ("dosya", "Bu dosyaları sil"),
    ("błąd serwer", "Nie ma serwera"),
    ("αρχείο", "Σβήσαμε τα αρχεία"),
    ("लड़का", "लड़कों ने खेला"),
]


@pytest.fixture
def history(chat):
    chat(*(f"Ann: {text}" for _, text in EXACT + INFLECTED), "Ann: The porter carried a portal.")


def test_a_word_is_found_and_marked_in_any_script_and_form(ledger, history):
    missed = []
    for query, text in EXACT + INFLECTED:
        hits = {normalize("NFC", hit.text): hit for hit in ledger.search(query, limit=3)}
        hit = hits.get(normalize("NFC", text))
        if not (hit and hit.highlights):
            missed.append((query, bool(hit)))
    assert missed == []


def test_other_stemmers_leave_english_texts_alone(found, history):
    assert found("port") == []


@pytest.mark.parametrize(
    ("fact", "prompt"),
    [
        ("परीक्षण डेटाबेस", "डेटाबेस, परीक्षण।"),
        ("очередь платежей", "Очереди платежа"),
        ("数据库迁移", "请检查数据库迁移。"),
        ("Größe prüfen", normalize("NFD", "GRÖSSE PRÜFEN")),
    ],
)
def test_recall_sees_the_same_words_in_a_prompt(fact, prompt):
    assert len(distinctive(fact)) >= 2
    assert set(distinctive(fact)) <= set(distinctive(prompt))
