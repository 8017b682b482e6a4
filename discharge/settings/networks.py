"""Hyperparameters of the neural models: the `[networks]` table, with one inside it for each model."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from discharge.settings.section import Section

_Rate = Annotated[float, Field(gt=0, le=1)]
_Share = Annotated[float, Field(ge=0, lt=1)]
_Days = Annotated[int, Field(ge=14)]


class Network(Section):
    """What every network has."""

    hidden_size: PositiveInt = 16
    learning_rate: _Rate = 0.01
    weight_decay: _Share = 0.1
    batch_size: PositiveInt = 64
    batches_per_epoch: PositiveInt = 15
    patience: PositiveInt = 5
    validation_days: _Days = 80


class SeriesNetwork(Network):
    input_days: _Days = 70


class Lstm(SeriesNetwork):
    input_days: _Days = 21


class Tft(SeriesNetwork):
    hidden_size: Annotated[int, Field(ge=2)] = 8
    attention_heads: PositiveInt = 1
    dropout: _Share = 0.1
    batch_size: PositiveInt = 48


class Nhits(SeriesNetwork):
    hidden_size: PositiveInt = 32
    dropout: _Share = 0.1
    learning_rate: _Rate = 0.003
    loss: Literal["quantile", "mqf2"] = "quantile"


class Tcn(SeriesNetwork):
    hidden_size: PositiveInt = 8
    kernel_size: Annotated[int, Field(ge=2)] = 7
    layers: Annotated[int, Field(ge=1, le=10)] = 6
    dropout: _Share = 0.1
    batch_size: PositiveInt = 16


class Mlp(Network):
    hidden_size: PositiveInt = 4
    batch_size: PositiveInt = 512
    validation_days: _Days = 122


class NetworkSettings(Section):
    max_epochs: PositiveInt = 40
    lstm: Lstm = Lstm()
    tft: Tft = Tft()
    nhits: Nhits = Nhits()
    tcn: Tcn = Tcn()
    mlp: Mlp = Mlp()
