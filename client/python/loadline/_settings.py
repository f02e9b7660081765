from dataclasses import dataclass


@dataclass
class Settings:
    is_enabled: bool = False
    url: str = ""
    key: str = ""
    stream_usage: bool = True


settings = Settings()
