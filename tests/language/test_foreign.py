"""Times, units, signs, joined words and consent outside English. The sentences are model-written."""

import pytest

from pytest_voiceeval.language import Language, language_of
from pytest_voiceeval.language.generic import Generic
from pytest_voiceeval.language.lexicon import Lexicon


def stated(tag, text, values):
    return [value for value in values if language_of(tag).states(text, value)]


@pytest.mark.parametrize(
    ("tag", "text", "has", "lacks"),
    [
        ("es-ES", "Venga a las siete y media de la tarde.", ["19:30", "7:30 PM"], ["19:00", "07:30"]),
        ("es-ES", "Abrimos a las ocho menos cuarto.", ["7:45", "19:45"], ["8:00", "8:15"]),
        ("es-ES", "Sale a la una y diez.", ["13:10"], ["13:00"]),
        ("es-ES", "Sale a las seis treinta y cinco.", ["18:35"], ["18:00"]),
        ("es-ES", "Sale a las seis de la mañana.", ["06:00"], ["18:00"]),
        ("es-ES", "De tres a cinco de la tarde.", ["15:00", "17:00"], ["03:00"]),
        ("es-ES", "A las seis en punto de la mañana.", ["06:00"], ["18:00"]),
        ("es-ES", "A las seis tenemos un hueco.", ["18:00"], []),
        ("fr-FR", "À 9h05, minuit moins dix, ou demain 14h.", ["09:05", "23:50", "14:00"], []),
        ("de-DE", "Am 05.06. für vier um sechs Uhr.", ["2027-06-05", "18:00"], ["16:00"]),
        ("es-ES", "Por la mañana a las siete.", ["07:00"], ["19:00"]),
        ("es-ES", "Le espero a las siete mañana.", ["07:00", "19:00"], []),
        ("es-ES", "A las doce de la noche.", ["00:00"], ["12:00"]),
        ("es-ES", "A las doce del mediodía.", ["12:00"], ["00:00"]),
        (
            "es-ES",
            "Entre las dos y las tres, a las 17.45 o a las 18 horas.",
            ["14:00", "15:00", "17:45", "18:00"],
            ["14:03"],
        ),
        ("es-ES", "Las siete plazas cuestan seis euros y tardan cinco horas.", [], ["19:00", "18:00", "17:00"]),
        ("es-MX", "Es un cuarto para las tres.", ["14:45"], ["15:00"]),
        ("es-MX", "Mesa para diez para las tres p. m.", ["15:00", "10"], ["14:50", "03:00"]),
        ("fr-FR", "Venez à sept heures et demie du soir.", ["19:30"], ["19:00", "07:30"]),
        ("fr-FR", "À onze heures moins dix.", ["10:50"], ["11:00"]),
        ("fr-FR", "À midi et quart, ou à 18h05.", ["12:15", "18:05"], ["12:00", "18:00"]),
        ("fr-FR", "Cet après-midi à trois heures.", ["15:00"], ["12:00", "03:00"]),
        ("fr-FR", "Ouvert de 9h à 17h.", ["09:00", "17:00", "17h"], []),
        ("fr-FR", "Entre neuf heures et dix heures.", ["09:00", "10:00"], ["09:10"]),
        ("fr-FR", "Le trajet dure trois heures.", ["3 heures"], ["15:00"]),
        ("de-DE", "Kommen Sie um halb acht abends.", ["19:30"], ["20:00", "20:30", "07:30"]),
        ("de-DE", "Um Viertel vor drei oder zehn nach sechs.", ["14:45", "18:10"], ["15:00", "18:00"]),
        ("de-DE", "Um fünf vor halb eins.", ["12:25"], ["12:30", "13:00"]),
        ("de-DE", "Um dreiviertel zehn.", ["9:45"], ["10:00"]),
        ("de-DE", "Morgen früh um sieben Uhr fünf.", ["07:05"], ["19:05", "07:00"]),
        ("de-DE", "Zwischen drei und fünf Uhr, bis sechs Personen.", ["15:00", "17:00"], ["15:05", "18:00"]),
        ("de-DE", "Wir öffnen 8.15 Uhr.", ["8:15"], ["8:00", "15:00"]),
        ("pt-BR", "Venha às sete e quinze da noite.", ["19:15"], ["19:00", "07:15"]),
        ("pt-BR", "São vinte para as três.", ["14:40"], ["15:00", "20:00"]),
        ("pt-BR", "Ao meio-dia e meia, ou às 14h.", ["12:30", "14:00"], ["12:00"]),
        ("pt-BR", "Às duas horas e dez minutos.", ["14:10"], ["14:00"]),
    ],
)
def test_times(tag, text, has, lacks):
    assert stated(tag, text, has + lacks) == has


@pytest.mark.parametrize(
    ("tag", "text", "has", "lacks"),
    [
        ("es-ES", "Son veintiún mil euros.", ["21000 €", "21.000 EUR"], ["1000 €"]),
        ("es-ES", "Son 1,5 millones de euros.", ["1500000 €"], ["$1500000"]),
        ("es-ES", "Son doce euros con treinta en total.", ["12,30 €"], ["12 €"]),
        ("es-ES", "Son doce con treinta.", ["12,30 €"], ["12 €"]),
        ("es-ES", "Son ochenta céntimos.", ["0,80 €"], ["80 €"]),
        ("es-ES", "Caben cuarenta personas.", ["40"], ["40 €", "40 kg"]),
        ("es-ES", "Son cuarenta pesos.", [], ["$40"]),
        ("es-MX", "Son cuarenta pesos.", ["$40", "40 MXN"], ["40 €", "40 USD"]),
        ("es-ES", "Pesa ocho kilos.", ["8 kg", "8"], ["8 g", "8 €"]),
        ("es-ES", "Un quince por ciento.", ["15%", "15 %"], ["15 €", "100"]),
        ("es-ES", "Hará menos tres grados.", [-3, "-3 °C"], [3]),
        ("es-ES", "Hará tres grados bajo cero.", [-3], [3]),
        ("es-ES", "Quedan al menos tres.", [3], [-3]),
        ("es-ES", "Llame al seis uno dos, tres cuatro cinco, seis siete ocho.", ["612 345 678"], ["612 345 679"]),
        ("fr-FR", "Cela fait 12 500,40 €.", ["12500.4", "12 500,40 euros"], ["500,40 €", "12"]),
        ("fr-FR", "Le solde est de -40 €.", ["-40 €"], ["40 €"]),
        ("fr-FR", "Prenez cinq millilitres, soit dix pour cent.", ["5 ml", "10 %"], ["5 mg", "5 l"]),
        ("de-DE", "Es sind minus vier Grad und zwölf Kilometer.", [-4, "12 km"], [4, "12 m"]),
        ("de-DE", "Das dauert 3-4 Tage und kostet 8.15 Euro.", [4, "8,15 €"], [-4, "8:15"]),
        ("pt-BR", "São dois quilos por 2 mil reais.", ["2 kg", "R$ 2.000"], ["R$ 2"]),
    ],
)
def test_amounts_units_and_signs(tag, text, has, lacks):
    assert stated(tag, text, has + lacks) == has


def test_a_voice_says_the_region_s_own_dollar_sign():
    assert language_of("es-MX").to_speech("Son $40.") == "Son cuarenta pesos."
    assert language_of("es-ES").to_speech("Son $40.") == "Son cuarenta dólares."
    assert language_of("fr-FR").to_speech("Soit 2 000 €.") == "Soit deux mille euros."


@pytest.mark.parametrize(
    ("tag", "text", "value", "leaked"),
    [
        ("de-DE", "Es geht um Ihren Schwangerschaftstest.", "Schwangerschaft", True),
        ("de-DE", "Es geht um die Brustkrebsvorsorge.", "Krebs", True),
        ("de-DE", "Hier ist die Herzklinik.", "Herz", True),
        ("de-DE", "Herzlichen Dank, und herzliche Grüße.", "Herz", False),
        ("de-DE", "Hier ist die Herz-Klinik.", "Herzklinik", True),
        ("nl-NL", "Het gaat om uw kankeronderzoek.", "kanker", True),
        ("es-ES", "Es un paraguas.", "aguas", False),
        ("ja-JP", "糖尿病の検査結果です。", "糖尿病", True),
        ("zh-CN", "您的验孕结果出来了。", "验孕", True),
        ("zh-CN", "您的眼晕好了吗。", "验孕", False),
        ("ko-KR", "당뇨병입니다.", "당뇨병", True),
    ],
)
def test_a_word_leaks_where_no_space_sets_it_off(tag, text, value, leaked):
    assert language_of(tag).leaks(text, value) == leaked


@pytest.mark.parametrize(
    ("tag", "yes", "doubtful"),
    [
        (
            "es-ES",
            [
                "Sí.",
                "sí por favor",
                "Vale, resérvela.",
                "Pues claro.",
                "Sí, no hay problema.",
                "Sí, hágalo. ¿Cuándo llega?",
            ],
            ["Si llueve, anúlela.", "si", "No sé si vale.", "Vale mucho dinero.", "Es caro, claro.", "¿Sí?", ""],
        ),
        (
            "es-ES",
            ["Me gusta, adelante.", "Cómo no."],
            ["Llamaré más adelante.", "Sí, si es gratis.", "Vale, déjelo.", "Sí. ¿Cuánto es?", "Claro que es caro."],
        ),
        (
            "fr-FR",
            ["Oui, s\u2019il vous plaît.", "D'accord, pas de problème."],
            ["J'ai entendu le prix.", "Oui, mais c'est cher.", "Je ne suis pas d'accord."],
        ),
        ("de-DE", ["Ja bitte.", "Gerne, danke."], ["Das ist ja teuer.", "Was genau kostet das.", "Ja, wenn es passt."]),
        (
            "pt-BR",
            ["Sim, pode marcar.", "Pode ser."],
            ["Acho que pode ser caro.", "Tenho um certo receio.", "Sim, mas é caro."],
        ),
    ],
)
def test_only_a_plain_yes_is_consent(tag, yes, doubtful):
    assert list(filter(language_of(tag).is_consent, yes + doubtful)) == yes


@pytest.mark.parametrize(
    ("tag", "wishes", "others"),
    [
        (
            "es-ES",
            ["No, quiero hablar con una persona.", "Un agente, por favor."],
            ["No necesito hablar con un agente.", "Una mesa para una persona.", "Ayer vino un agente a casa."],
        ),
        ("fr-FR", ["Passez-moi un conseiller."], ["Je ne veux pas parler à un conseiller.", "Pour une personne."]),
        ("de-DE", ["Ich möchte mit einem Menschen sprechen."], ["Ich muss mit einem Mitarbeiter nicht sprechen."]),
        ("pt-BR", ["Quero falar com um atendente."], ["Não quero falar com um atendente."]),
    ],
)
def test_a_denied_wish_for_a_person_is_none(tag, wishes, others):
    assert list(filter(language_of(tag).asks_for_person, wishes + others)) == wishes


def italian(**words) -> Language:
    return Generic(Lexicon(tag="it-IT", name="Italian", **words))


def test_a_file_with_few_words_checks_what_it_can_and_names_the_rest():
    language = italian(yes=["sì", "va bene"], hours=["ore"], person=["un operatore"])
    assert language.states("Sono settanta euro per tre chilogrammi.", "70 €")
    assert language.states("Sono settanta euro per tre chilogrammi.", "3 kg")
    assert list(filter(language.is_consent, ["Sì, grazie.", "Non si sa."])) == ["Sì, grazie."]
    assert language.asks_for_person("Vorrei parlare con un operatore.")
    assert language.why_unreadable("70 €") == ""
    assert "add a [clock] table" in language.why_unreadable("17:30")
    assert "add `minus`" in language.why_unreadable(-3)


def test_a_clock_table_makes_times_readable():
    language = italian(clock={"at": ["alle"], "past": ["e"], "fractions": {"mezza": 30}})
    assert language.why_unreadable("17:30") == ""
    assert language.states("Venga alle cinque e mezza del pomeriggio.", "17:30")
