"""So that the example needs no key: without one, the bot's speech API is served from the offline models."""

import io
import os
import socket
import threading

import soundfile
import uvicorn
from fastapi import FastAPI, Request, Response, UploadFile

from pytest_voiceeval.audio.pcm import resample
from pytest_voiceeval.language import language_of
from pytest_voiceeval.providers.speech import open_ears, open_voice

api = FastAPI()


@api.post("/audio/speech")
async def speak(request: Request):
    speech = await open_voice("local", language_of("en-US")).speak((await request.json())["input"])
    return Response(resample(speech.pcm, 16_000, 24_000).tobytes())


@api.post("/audio/transcriptions")
async def hear(file: UploadFile):
    pcm, rate = soundfile.read(io.BytesIO(await file.read()), dtype="int16")
    return {"text": (await open_ears("local", language_of("en-US")).transcribe(resample(pcm, rate))).text}


if "OPENAI_API_KEY" not in os.environ:
    listener = socket.create_server(("127.0.0.1", 0))
    os.environ |= {"OPENAI_API_KEY": "none", "OPENAI_BASE_URL": f"http://127.0.0.1:{listener.getsockname()[1]}"}
    server = uvicorn.Server(uvicorn.Config(api, log_level="error"))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
