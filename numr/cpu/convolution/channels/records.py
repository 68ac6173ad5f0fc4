"""The words by which Python tells a driver what to do. A `Table` is an offset into the same words."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

Table: TypeAlias = int
#: A piece is one vector to move: its place in the band or the sums, its place in the array, and its lanes.
PIECE_WORDS = 3
#: In place of an epilogue's address, this has the tiles add the only extra to each filter's sums.
ADDS_BIAS = 1


@dataclass(frozen=True)
class Plan:
    """The first words. The source is what fills the band, and the target has the pixels of the blocks."""

    #: In multiply-adds.
    work: int
    images: int
    block_images: int
    #: The `Block`s of each `block_images` images, and those of the last, which may be fewer.
    image_blocks: int
    blocks: Table
    last_blocks: Table
    groups: int
    block_groups: int
    #: These four count within a group. The source has the channels and the target the filters.
    channels: int
    block_channels: int
    filters: int
    block_filters: int
    source_pixels: int
    target_pixels: int
    target_columns: int
    #: Between the columns that neighbouring lanes stand for.
    source_step: int
    target_step: int
    #: Between the channels of the band, or 0 if the source is read in place.
    band_stride: int
    #: The address of the loop that multiplies, and the filters of its tile.
    multiply: int
    tile_filters: int
    #: The words of a `Convolving` or a `Weighing`.
    own: Table


@dataclass(frozen=True)
class Block:
    source_start: int
    target_start: int
    outline: Table


@dataclass(frozen=True)
class Outline:
    """What blocks of one size share, if they meet the edges of the image alike."""

    images: int
    rows: int
    columns: int
    source_pieces: Table
    source_count: int
    #: Pieces; or, where the lanes are filters, each pixel's offsets in the band and in a panel.
    target_pieces: Table
    target_count: int
    #: The `Strip`s of a convolution or its transpose.
    strips: Table
    strip_count: int


@dataclass(frozen=True)
class Strip:
    """Lanes that meet the same taps. Those that would meet only padding may be left out.

    A strided transpose is several convolutions, its phases, whose results are woven. Each has its own strips.
    """

    sums_start: int
    band_start: int
    width: int
    taps: int
    #: Each term's offsets in the weights and in the band.
    terms: Table


@dataclass(frozen=True)
class Convolving:
    """The rest of the plan of a convolution or its transpose."""

    #: Between the phases of the sums, and between their filters: 0 if the result itself takes the sums.
    phase_stride: int
    sums_stride: int
    #: Where the weights of each filter start, and the strides between those of groups and of channels.
    filter_starts: Table
    group_stride: int
    channel_stride: int
    #: If not 0, a task copies its weights with this stride between channels, which the terms then assume.
    copied_stride: int


@dataclass(frozen=True)
class Weighing:
    """The rest of the plan of the weights' gradient."""

    taps: int
    #: The offset in the band of each tap of each channel.
    terms: Table
    #: The blocks are cut into so many runs, which are summed apart.
    parts: int
    #: Of a panel, or 0 if the lanes are pixels.
    most_pixels: int
