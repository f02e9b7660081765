"""An application for python.test.ts: `app.py SCENARIO PROVIDER_URL [INPUT]`. It prints its result as JSON."""

import asyncio
import json
import multiprocessing
import sys

import loadline

loadline.instrument()

SCENARIO, URL = sys.argv[1:3]
KEY = "sk-CANARY-key"
MESSAGES = [{"role": "user", "content": "CANARY prompt with several private words"}]
CHAT = {"model": "gpt-4o", "messages": MESSAGES}
MESSAGE = {"model": "claude-sonnet-4-5", "max_tokens": 64, "messages": MESSAGES}


def capture_outcome(call):
    try:
        return call()
    except Exception as error:
        return f"raised {type(error).__name__}"


def create_calls(openai_client, azure_client, anthropic_client):
    for stream in (False, True):
        yield lambda stream=stream: openai_client.chat.completions.create(**CHAT, stream=stream)
        yield lambda stream=stream: openai_client.responses.create(model="gpt-4o", input="Hi", stream=stream)
        yield lambda stream=stream: azure_client.chat.completions.create(**CHAT, stream=stream)
        yield lambda stream=stream: anthropic_client.messages.create(**MESSAGE, stream=stream)
    yield lambda: openai_client.embeddings.create(model="text-embedding-3-small", input=["one", "two"])


def run_every_call():
    import anthropic
    import openai

    options = {"api_key": KEY, "base_url": f"{URL}/v1"}
    azure = {"api_key": KEY, "azure_endpoint": URL, "api_version": "2024-10-21"}
    claude = {"api_key": KEY, "base_url": URL}

    def run_call(call):
        result = call()
        chunks = list(result) if hasattr(result, "response") else []
        assert all(getattr(chunk, "choices", True) for chunk in chunks), "the usage chunk reached the application"

    async def run_async_call(call):
        result = await call()
        if hasattr(result, "response"):
            [chunk async for chunk in result]

    async def run_async_calls():
        clients = openai.AsyncOpenAI(**options), openai.AsyncAzureOpenAI(**azure), anthropic.AsyncAnthropic(**claude)
        calls = [run_async_call(call) for _ in range(5) for call in create_calls(*clients)]
        return await asyncio.gather(*calls, return_exceptions=True)

    clients = openai.OpenAI(**options), openai.AzureOpenAI(**azure), anthropic.Anthropic(**claude)
    outcomes = [capture_outcome(lambda call=call: run_call(call)) for call in create_calls(*clients)]
    outcomes += [outcome and f"raised {type(outcome).__name__}" for outcome in asyncio.run(run_async_calls())]
    return outcomes


def call_google():
    import httpx
    from google import genai

    def create_client(**options):
        retry_options = {"attempts": 2, "initial_delay": 0.01, "jitter": 0.01}
        return genai.Client(api_key=KEY, http_options={"base_url": URL, "retry_options": retry_options, **options})

    request = {"model": "gemini-2.5-flash", "contents": "CANARY prompt"}

    async def call_async(client):
        whole = await client.aio.models.generate_content(**request)
        chunks = [chunk.text async for chunk in await client.aio.models.generate_content_stream(**request)]
        return [whole.text, "".join(chunks)]

    client = create_client()
    return [
        client.models.generate_content(**request).text,
        "".join(chunk.text for chunk in client.models.generate_content_stream(**request)),
        *asyncio.run(call_async(client)),
        *asyncio.run(call_async(create_client(httpx_async_client=httpx.AsyncClient()))),
    ]


def call_bedrock():
    import boto3

    credentials = {"aws_access_key_id": "CANARY", "aws_secret_access_key": KEY, "region_name": "us-east-1"}
    client = boto3.client("bedrock-runtime", endpoint_url=URL, **credentials)
    model = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
    converse = {"modelId": model, "messages": [{"role": "user", "content": [{"text": "CANARY prompt"}]}]}
    invoke = {"modelId": model, "body": json.dumps(MESSAGE | {"model": None})}
    return [
        client.converse(**converse)["stopReason"],
        len(list(client.converse_stream(**converse)["stream"])),
        json.load(client.invoke_model(**invoke)["body"])["type"],
        len(list(client.invoke_model_with_response_stream(**invoke)["body"])),
        capture_outcome(lambda: list(client.converse_stream(**converse | {"modelId": "throttled"})["stream"])),
    ]


def create_openai_client(**options):
    import openai

    return openai.OpenAI(api_key=KEY, base_url=f"{URL}/v1", **options)


def call_once():
    return create_openai_client().chat.completions.create(**CHAT).choices[0].message.content


def cause_failures():
    import openai

    client = create_openai_client(max_retries=0)

    def read_stream(model, chunk_limit=None):
        with client.chat.completions.create(**CHAT | {"model": model}, stream=True) as stream:
            return [chunk.choices[0].delta.content for _, chunk in zip(range(chunk_limit or 99), stream, strict=False)]

    azure = openai.AzureOpenAI(api_key=KEY, azure_endpoint=URL, api_version="2024-10-21", max_retries=0)
    return [
        *(capture_outcome(lambda name=name: read_stream(name)) for name in ("echo", "credit", "broken", "strict")),
        read_stream("endless", 1),
        capture_outcome(lambda: client.chat.completions.create(**CHAT | {"model": "silent"}, timeout=0.2)),
        *(azure.chat.completions.create(**CHAT | {"model": name}).id for name in ("east", "west")),
        capture_outcome(lambda: client.post("/responses/input_tokens", cast_to=object, body=CHAT)["id"]),
    ]


def post_requests():
    client = create_openai_client(max_retries=0)
    for index, (path, body) in enumerate(json.loads(sys.argv[3])):
        with loadline.context(route=index):
            client.post(path, cast_to=object, body=body)


def call_after_fork():
    call_once()
    children = [multiprocessing.get_context("fork").Process(target=call_once) for _ in range(2)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    return [child.exitcode for child in children]


with loadline.context(tenant=SCENARIO, labels={"environment": "prod"}), loadline.context(labels={"feature": "search"}):
    print(json.dumps(globals()[SCENARIO]()))
