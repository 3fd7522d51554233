"""All of config.toml: the store's tables and the agent's."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from moorage_versions.base.settings import StoreSettings

Api = Literal["openai", "anthropic", "responses"]
Mode = Literal["ask", "auto", "strict"]
_Price = Annotated[float, Meta(ge=0, le=1e6)] | None
_Tokens = Annotated[int, Meta(gt=0)] | None


class ModelSettings(msgspec.Struct):
    name: Annotated[str | None, Meta(description="The model of new conversations.")] = None
    api: Annotated[Api | None, Meta(description="The protocol that its server speaks.")] = None
    base_url: Annotated[str | None, Meta(description="Its server; else the vendor's.")] = None
    api_key: Annotated[str | None, Meta(description="The key for that server alone.")] = None
    api_key_env: Annotated[str | None, Meta(description="A variable that holds that key.")] = None
    headers: Annotated[dict[str, str], Meta(description="More headers for that server alone.")] = {}
    retries: Annotated[
        int, Meta(ge=0, le=100, description="How often a request is sent again after a fault.")
    ] = 4
    stall_timeout: Annotated[
        float, Meta(gt=0, le=86400, description="Seconds of silence that count as a stall.")
    ] = 300


class ModelFacts(msgspec.Struct):
    input_price: Annotated[_Price, Meta(description="Dollars for a million prompt tokens.")] = None
    cached_price: Annotated[_Price, Meta(description="The same, read from the cache.")] = None
    cache_write_price: Annotated[_Price, Meta(description="The same, written to the cache.")] = None
    output_price: Annotated[_Price, Meta(description="Dollars for a million reply tokens.")] = None
    max_tokens: Annotated[_Tokens, Meta(description="The longest reply.")] = None
    context_window: Annotated[
        _Tokens, Meta(description="Compact at 80% of this, before the server refuses.")
    ] = None
    request: Annotated[
        dict[str, Any], Meta(description="More fields for each request, such as temperature.")
    ] = {}

    def window(self, told_by_server: int | None) -> int | None:
        """The context's size that is in force."""
        return min(filter(None, [self.context_window, told_by_server]), default=None)


class PermissionSettings(msgspec.Struct):
    mode: Annotated[
        Mode, Meta(description="Whether a call that needs permission is asked, run or refused.")
    ] = "ask"
    allow: Annotated[
        list[str], Meta(description='Calls that need no permission, such as "shell(pytest *)".')
    ] = []
    deny: Annotated[
        list[str], Meta(description='Calls that are refused in any mode, such as "shell(rm *)".')
    ] = []
    projects: Annotated[
        dict[str, list[str]], Meta(description="By directory, more such calls for that project.")
    ] = {}


class McpServer(msgspec.Struct):
    """A server that offers tools, as under `[mcp.NAME]` in the config."""

    command: Annotated[list[str], Meta(description="A program and its arguments.")] = []
    env: Annotated[dict[str, str], Meta(description="Variables for that program.")] = {}
    url: Annotated[str | None, Meta(description="Or the address of a server.")] = None
    headers: Annotated[dict[str, str], Meta(description="Headers for that server.")] = {}
    tools: Annotated[
        list[str] | None, Meta(description="Offer only the tools that match these globs.")
    ] = None
    start_timeout: Annotated[
        float, Meta(gt=0, le=600, description="Seconds to wait for its list of tools.")
    ] = 10
    timeout: Annotated[float, Meta(gt=0, le=86400, description="Seconds for one call.")] = 120


class TelegramSettings(msgspec.Struct):
    token: Annotated[str | None, Meta(description="The bot's token. It turns the bridge on.")] = (
        None
    )
    users: Annotated[list[int], Meta(description="The ids of the users who are answered.")] = []
    api_url: Annotated[str, Meta(description="The Bot API server.")] = "https://api.telegram.org"


class Settings(StoreSettings, kw_only=True):
    SECRET = "api_key", "token", "headers", "env"

    workspace_dir: Annotated[
        str, Meta(min_length=1, description="Where new web and chat sessions run.")
    ] = "~/Moorage"
    model: ModelSettings = msgspec.field(default_factory=ModelSettings)
    models: dict[str, ModelFacts] = msgspec.field(default_factory=dict)
    permissions: PermissionSettings = msgspec.field(default_factory=PermissionSettings)
    mcp: dict[str, McpServer] = msgspec.field(default_factory=dict)
    telegram: TelegramSettings = msgspec.field(default_factory=TelegramSettings)


class HandedJob(msgspec.Struct):
    """A job on its way from one process of a conversation to the next."""

    number: int
    command: str
    group: int
    started: float
    pipe: str
    log: str = ""
    mark: str = ""


class Options(msgspec.Struct, omit_defaults=True, kw_only=True):
    """What a command line or a client chooses for one conversation, over the settings."""

    model: str | None = None
    api: Api | None = None
    base_url: str | None = None
    permissions: Mode | None = None
    allow: list[str] = []
    max_rounds: Annotated[int, Meta(gt=0)] | None = None
    pin: Annotated[bool, Meta(description="Pin the session to the version that runs it.")] = False
    granted: Annotated[
        dict[str, list[str]],
        Meta(description="By tool, the exact commands or paths that are allowed."),
    ] = {}
    no_session: Annotated[bool, Meta(description="Leave nothing on disk.")] = False
    mcp: Annotated[dict[str, McpServer], Meta(description="More MCP servers, as in config.")] = {}
    between_requests: Annotated[
        bool,
        Meta(
            description="For a client that leaves after each request: keep the permissions that "
            "the user gave in this session, and stay while a job runs."
        ),
    ] = False
    jobs: Annotated[list[HandedJob], Meta(description="From `session.release`.")] = []
