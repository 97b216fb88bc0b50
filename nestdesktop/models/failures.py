"""The ways of failing to get a model that set-up can route around."""

from nestdesktop.base.errors import NestError


class ModelUnavailable(NestError):
    """This model cannot be had here, but another one may be."""


class HubUnreachable(ModelUnavailable):
    """No other download would fare better."""
