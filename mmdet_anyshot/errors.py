"""The one exception that means "your input needs fixing"."""


class AnyShotError(ValueError):
    """A problem with data, a config or a checkpoint. Tools print it without a traceback."""


def foreign_checkpoint(checkpoint: object, config: object, cause: Exception) -> AnyShotError:
    return AnyShotError(
        f'{checkpoint} is not a checkpoint of the model in {config}. Use the config and the '
        f'options that it was trained with. {cause}'
    )
