"""Puts pydantic's findings into one readable sentence."""

from pydantic import ValidationError


def describe_invalid(error: ValidationError) -> str:
    findings = [
        f"{'.'.join(map(str, found['loc'])) or 'value'}: "
        f"{found['msg'].removeprefix('Value error, ')}"
        for found in error.errors()[:5]
    ]
    return "; ".join(findings) + "."
