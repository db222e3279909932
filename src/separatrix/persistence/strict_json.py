"""Results as JSON that any parser accepts."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np
import pandas as pd


def encode_json(content: Mapping[str, Any]) -> str:
    """Return indented JSON, in which a DataFrame is a list of records.

    The text is ASCII, so that it survives any terminal encoding; msgspec writes only UTF-8.
    """
    return json.dumps(convert_to_builtins(content), indent=2, allow_nan=False)


def encode_number(value: Any) -> Any:
    """Replace NaN and the infinities, which JSON lacks, with None, "inf" and "-inf"."""
    if not isinstance(value, float) or math.isfinite(value):
        return value
    return None if math.isnan(value) else str(value)


def convert_to_builtins(value: Any) -> Any:
    match value:
        case None | str() | int() | float():
            return encode_number(value)
        case np.ndarray() | np.generic():
            return convert_to_builtins(value.tolist())
        case pd.DataFrame():
            return convert_to_builtins(value.to_dict("records"))
        case Mapping():
            return {str(key): convert_to_builtins(item) for key, item in value.items()}
        case list() | tuple():
            return [convert_to_builtins(item) for item in value]
    if is_dataclass(value) and not isinstance(value, type):
        return convert_to_builtins(asdict(value))
    return str(value)
