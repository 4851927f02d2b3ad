"""Files of small models, from a folder or the Hugging Face Hub."""

from pathlib import Path

from longmemgen.corpus.errors import BadInput, LongmemgenError


def model_file(model: str, *names: str) -> Path:
    """Find the first of `names` that `model` has. A file that was fetched before needs no network."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        if found := next((folder / name for name in names if (folder / name).is_file()), None):
            return found
        raise BadInput(f"{model} holds no {' or '.join(names)}. Name a folder or a Hub model that does.")
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    try:
        for name in names:
            if isinstance(cached := try_to_load_from_cache(model, name), str):
                return Path(cached)
        for name in names:
            try:
                return Path(hf_hub_download(model, name))
            except errors.RemoteEntryNotFoundError:
                continue
    except errors.HFValidationError:
        raise BadInput(f"{model!r} is neither a folder nor a Hub name like owner/model.") from None
    except errors.RepositoryNotFoundError:
        raise BadInput(
            f"The Hub has no model {model!r} that you may read. Check the name, or run `hf auth login`."
        ) from None
    except (OSError, errors.HfHubHTTPError) as error:
        cause = str(error).splitlines()[0] if str(error) else type(error).__name__
        raise LongmemgenError(
            f"{model} could not be fetched from the Hugging Face Hub ({cause}). "
            "Check the name and the network, or name a folder that holds its files."
        ) from None
    raise BadInput(f"{model} has no {' or '.join(names)} on the Hub. Name a model that does.")
