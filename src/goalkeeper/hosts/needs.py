"""What a host needs through the wall, and what the well-known makers of models and their clouds need."""

from collections.abc import Mapping
from typing import NamedTuple


class Needs(NamedTuple):
    addresses: tuple[str, ...]
    variables: tuple[str, ...]  # patterns. Those that are secret are passed on, and the URLs in the others are opened
    paths: tuple[str, ...] = ()  # credentials, from the home or as a variable names them
    settings: tuple[str, ...] = ()  # files, from its own folder
    clouds: Mapping[str, "Needs"] = {}  # by a pattern that shows, in its variables or settings, that one is in use


BEDROCK = Needs(
    ("bedrock*.api.aws", *(f"{name}*.amazonaws.com" for name in ("bedrock", "sts", "oidc.", "portal.sso."))),
    ("AWS_*",),
    (".aws", "$AWS_SHARED_CREDENTIALS_FILE", "$AWS_CONFIG_FILE", "$AWS_WEB_IDENTITY_TOKEN_FILE"),
)
VERTEX = Needs(
    ("*aiplatform*.googleapis.com", "oauth2.googleapis.com", "sts.googleapis.com", "iamcredentials.googleapis.com"),
    ("GOOGLE_*", "CLOUDSDK_*"),
    (".config/gcloud", "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS"),
)
AZURE = Needs(("*.azure.com", "login.microsoftonline.com"), ("AZURE_*",), (".azure", "$AZURE_CONFIG_DIR"))
IS_ON = r"""["']?\s*[=:]\s*["']?(?:1|true)"""
OPENAI = ("*.openai.com", "chatgpt.com", "*.chatgpt.com")
ANTHROPIC = ("*.anthropic.com", "claude.ai", "*.claude.ai", "*.claude.com")
GOOGLE = ("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com")
_MAKERS = (
    *("OPENAI", "AZURE_OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE", "GOOGLE_GENERATIVE_AI", "DEEPSEEK", "MISTRAL"),
    *("OPENROUTER", "GROQ", "XAI", "TOGETHER", "FIREWORKS", "CEREBRAS", "MOONSHOT", "DASHSCOPE", "ZHIPU", "LLM"),
)
ANY_MODEL = Needs(
    (
        *(*OPENAI, *ANTHROPIC, *GOOGLE, "*.deepseek.com", "*.mistral.ai", "openrouter.ai", "api.groq.com"),
        *("api.x.ai", "api.together.xyz", "api.fireworks.ai", "api.cerebras.ai", "api.moonshot.ai", "api.z.ai"),
        *("dashscope*.aliyuncs.com", "open.bigmodel.cn", "*.openai.azure.com", "api.moonshot.cn", "localhost:11434"),
    ),
    (*(f"{maker}_API_KEY" for maker in _MAKERS), "ANTHROPIC_AUTH_TOKEN", "*_BASE_URL", "*_API_BASE"),
)
