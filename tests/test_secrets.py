import logging
import re

import httpx
import pytest
import sqlalchemy
from starlette.applications import Starlette

from pytest_voiceeval import network
from pytest_voiceeval.config import Profile, Settings, read_tables
from pytest_voiceeval.errors import InputError, SetupError, printable
from pytest_voiceeval.run.config_file import without_secrets
from pytest_voiceeval.secret_places import hide_settings, keep_dotenv_secrets
from pytest_voiceeval.secrets import hide_in_data, hide_in_message, redact, replace_url_secrets
from tests.support.asgi_server import serving


def marked(url):
    return replace_url_secrets(url, lambda name, text: f"<{name} {text}>")


@pytest.mark.parametrize("password", ["pw", "a#b", "a/b", "a?b=c", "a:b", "a%40b", "12/34", "a b", "${PW}", "a&b"])
def test_a_database_password_is_split_off_as_sqlalchemy_does(password):
    url = f"postgresql+psycopg://me@corp:{password}@db:5432/shop?application_name=a@b"
    assert sqlalchemy.make_url(url).password == password.replace("%40", "@")
    assert marked(url) == f"postgresql+psycopg://me@corp:<password {password}>@db:5432/shop?application_name=a@b"


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://bot:<password p@ss>@db/shop",
        "postgresql://bot:<password p@ss>@db",
        "postgresql://bot:<password p@s/s@w#d>@127.0.0.1:{port}/shop_{worker}",
        "postgresql://bot:<password pw>@/shop?host=/run/pg",
        "postgresql://bot:<password pw>@db/shop@2",
        "postgres://bot@db/shop?sslkey=/k.pem&password=<password a#b>&sslpassword=<sslpassword c>&schema=public",
        "https://<password tok3n>@bot.test/state",
        "https://<password tok3n>:@bot.test/state",
        "twilio+wss://me:<password a#b/c>@bot.test/ws",
        "http://me:<password p@ss>@bot.test/users/@me/state",
        "http://127.0.0.1:{port}/state?who=a@b.test&access_token=<access_token t>&code=<code x1>",
        "http://[::1]:80/a@b?code=404&bypass=1",
        "postgresql://bot:@db/shop?password=",
        "sqlite:///C:/a@b/shop.db",
        "shop.backend:state",
    ],
)
def test_each_secret_of_a_url_is_replaced_and_the_rest_stays(url):
    assert marked(re.sub(r"<\w+ (.*?)>", r"\1", url)) == url


@pytest.mark.parametrize(
    ("table", "secret"),
    [
        ({"backend": "postgresql://bot:a#b/c@d@127.0.0.1/shop"}, "a#b/c@d"),
        ({"backend": "postgresql://bot:big@tiger/1@127.0.0.1/shop"}, "tiger"),
        ({"backend": "postgresql://bot:p%40ss%20w@127.0.0.1/shop"}, "p@ss w"),
        ({"backend": "postgresql://bot:tiger@127.0.0.1/shop"}, "tiger"),
        ({"backend": "postgresql://127.0.0.1/shop?sslpassword=tiger"}, "tiger"),
        ({"backend": "${SHOP_URL}"}, "otter"),
        ({"backend": "postgresql://bot:${SHOP_LOGIN}@127.0.0.1/shop"}, "heron"),
        ({"backend": "postgresql://bot:pw-{worker}@127.0.0.1/shop"}, "pw-gw0"),
        ({"backend": "host=127.0.0.1 password='a b c'"}, "a b c"),
        ({"backend": "bot:tiger@127.0.0.1/shop"}, "tiger"),
        ({"backend": "http://127.0.0.1:1/state?token=tiger"}, "tiger"),
        ({"backend": "http://bot:tiger@127.0.0.1:1/state"}, "Ym90OnRpZ2Vy"),
        ({"backend_headers": {"Authorization": "Bearer tiger"}}, "tiger"),
        ({"headers": {"X-Gate": "open sesame"}}, "open sesame"),
        ({"headers": {"Cookie": "theme=dark; sid=abcdefgh"}}, "abcdefgh"),
        ({"use": "twilio+wss://bot:tiger@127.0.0.1/ws"}, "tiger"),
        ({"use": "sip:bot:tiger@127.0.0.1"}, "tiger"),
        ({"base_url": "https://tiger@127.0.0.1/v1"}, "tiger"),
        ({"start": "PGPASSWORD='a b c' python bot.py"}, "a b c"),
        ({"start": "sh -c 'python bot.py --db-password tiger'"}, "tiger"),
        ({"start": ["python", "bot.py", "--db=postgresql://bot:tiger@127.0.0.1/shop"]}, "tiger"),
        ({"place_call": "curl -u bot:tiger http://127.0.0.1:1"}, "tiger"),
        ({"place_call": "curl -H 'X-Api-Key: tiger' http://127.0.0.1:1"}, "tiger"),
        ({"place_call": """curl -d '{"token": "tiger"}' http://127.0.0.1:1"""}, "tiger"),
        ({"auth_token": "tiger"}, "tiger"),
        ({"password": "4711"}, "4711"),
        ({"settings": {"azure": [{"credentials": {"type": "basic", "value": "tiger"}}]}}, "tiger"),
        ({"settings": {"subscription": "Zq8xK2mPw9Lr"}}, "Zq8xK2mPw9Lr"),
    ],
)
def test_a_secret_is_known_by_where_it_stands(monkeypatch, table, secret):
    monkeypatch.setenv("SHOP_URL", "postgresql://bot:otter@127.0.0.1/shop")
    monkeypatch.setenv("SHOP_LOGIN", "heron")
    line = f"basic login as bot with {secret} failed"
    assert redact(line) == line
    profile = Profile(**{"use": "bot:Bot"} | table).for_worker()
    assert redact(line) == "basic login as bot with [hidden] failed"
    assert secret not in repr(profile)


def test_an_ordinary_word_stays_in_data_and_names_unless_it_is_given_as_the_password():
    Settings(agents={"shop": Profile(use="bot:Bot", backend="postgresql://shop:shop@127.0.0.1/shop", password="x")})
    Profile(use="bot:Bot", password="order")
    said = "The shop has your order x."
    assert hide_in_data(said) == hide_in_message(said) == said
    assert redact("shop") == "shop"
    dump = "password=shop {'pwd': 'x'} bot:order@db"
    assert hide_in_data(dump) == "password=[hidden] {'pwd': '[hidden]'} bot:[hidden]@db"


def test_harmless_settings_stay_readable():
    plain = {"temperature": 0.3, "max_tokens": 100, "turn": {"type": "semantic_vad"}, "use_auth": True}
    named = {"model": "gpt-4o-mini-2024-07-18", "voice_id": "21m00Tcm4TlvDq8ikWAM"}
    Profile(use="bot:Bot", settings=plain | named, start="USE_AUTH=true PORT=8765 uvicorn auth:app")
    line = f"{plain} {named} true 8765 app"
    assert redact(line) == line
    assert hide_settings(plain) == plain


def test_stored_settings_show_a_change_but_no_text():
    one, other = (hide_settings({"api_key": "tiger", "vault": {"entry": text}}) for text in ("Otter 1", "Otter 2"))
    assert one["api_key"] == "[hidden]"
    assert "Otter" not in str(one)
    assert one != other
    assert hide_settings(one) == one


@pytest.mark.parametrize(
    "table",
    [
        'use = "bot:Bot"\nbackend = "postgresql://bot:tiger@127.0.0.1:{port}/shop"',
        'use = "bot:Bot"\nheaders = "X-Gate: tiger"',
        'use = "bot:Bot"\npassword = ["tiger"]',
        'use = "bot:Bot"\nsettings = [{api_key = "tiger"}]',
    ],
)
def test_a_table_that_is_not_valid_is_not_quoted(tmp_path, table):
    (tmp_path / "voiceeval.toml").write_text(f"[agents.bot]\n{table}\n")
    with pytest.raises(InputError, match=r"voiceeval.toml:\d: agents.bot\S* is not valid") as refusal:
        read_tables(tmp_path)
    assert "tiger" not in str(refusal.value)


def test_a_library_s_log_loses_the_token_in_a_url(caplog):
    with serving(Starlette()) as port, caplog.at_level(logging.INFO, "httpx"):
        url = f"http://127.0.0.1:{port}/state?token="
        httpx.get(f"{url}tiger", **network.http_options(url))
    assert f"GET {url}[hidden] " in caplog.text


@pytest.mark.parametrize(
    "key", ["gsk_Xk9pw78aaaaBBBB1234", "Xk9pw78", "sk_0a1b2c3d", "a-b", "AKIAMADEUPMADEUP0000", "12345678", "${MY_KEY}"]
)
@pytest.mark.parametrize("table", ['[agents.bot]\nuse = "cascade:m"', "[judges.default]"])
def test_a_key_in_place_of_its_variable_is_refused_unquoted(tmp_path, table, key):
    (tmp_path / "voiceeval.toml").write_text(f'{table}\napi_key_env = "{key}"\n')
    with pytest.raises(InputError, match=r"api_key_env is not valid\n.*name of an environment variable") as refusal:
        read_tables(tmp_path)
    assert key not in str(refusal.value)
    assert without_secrets({"agent_profile": {"api_key_env": key}}) == {"agent_profile": {"api_key_env": "[hidden]"}}


@pytest.mark.parametrize("name", ["UNSET_GPT4O_KEY", "groqKey", ""])
def test_a_variable_s_name_is_taken(monkeypatch, name):
    monkeypatch.setenv("groqKey", "made-up")
    assert Profile(use="cascade:m", api_key_env=name).api_key_env == name


@pytest.mark.parametrize("typo", ["api_key", "apikey_env", "key"])
def test_the_hint_for_a_mistyped_key_says_that_it_takes_a_name(tmp_path, typo):
    (tmp_path / "voiceeval.toml").write_text(f'[judges.default]\n{typo} = "tiger"\n')
    with pytest.raises(InputError, match="`api_key_env` takes the name of an environment variable") as refusal:
        read_tables(tmp_path)
    assert "tiger" not in str(refusal.value)


def test_a_setting_is_stored_and_logged_only_if_it_is_known_to_be_harmless():
    settings = {"token": 55443322, "dbpass": "dbpasssecret", "pin": 4711, "vault": [{"word": "otter"}]}
    Profile(use="bot:Bot", settings=settings)
    stored = hide_settings(settings | {"reasoning_effort": "low"})
    assert re.sub(r"hidden \w{6}", "digest", str(stored)) == str(
        {"token": "[hidden]", "dbpass": "[digest]", "pin": "[digest]", "vault": [{"word": "[digest]"}]}
        | {"reasoning_effort": "low"}
    )
    assert hide_settings(stored) == stored
    assert hide_settings({"pin": 4712})["pin"] != stored["pin"]
    assert redact("sent 55443322 and dbpasssecret") == "sent [hidden] and [hidden]"


def test_a_message_loses_the_secrets_of_a_configured_url_however_plain_they_are():
    url = "twilio+ws://otter@127.0.0.1:1/ws?sig=tiger"
    hidden = "twilio+ws://[hidden]@127.0.0.1:1/ws?sig=[hidden]"
    assert printable(url) == url
    assert printable(str(SetupError(url))) == hidden
    Settings(agent=url)
    assert printable(url) == hidden


def test_the_keys_in_a_bots_own_dotenv_file_are_hidden(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/.env.local").write_text(
        'export TIDES_API_KEY="c41f7e0b92ad"\nDB=mysql://bot:r9Tq2mLx@db/x\nCITY=Plymouth'
    )
    keep_dotenv_secrets(tmp_path)
    assert hide_in_data("?appid=c41f7e0b92ad r9Tq2mLx Plymouth") == "?appid=[hidden] [hidden] Plymouth"
