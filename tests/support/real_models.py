"""Real models for tests and benchmarks: fetched once, by the product's own installer."""

import os
from pathlib import Path

import platformdirs

from nestdesktop.base.work import Cancel
from nestdesktop.models.library import Library
from nestdesktop.models.native import LlamaBackend

FOLDER = Path(
    os.environ.get("NESTDESKTOP_TEST_MODELS")
    or platformdirs.user_cache_path("nestdesktop-tests") / "models"
)


def install(*model_ids):
    library = Library(FOLDER, LlamaBackend())
    for model_id in model_ids:
        kind = library.catalogue.get(model_id).kind
        library.install(model_id, kind, 4096, lambda _progress: None, Cancel())
    return FOLDER
