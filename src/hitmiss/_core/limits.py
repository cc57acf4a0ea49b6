"""The sizes past which input is refused. docs/formats.md lists them."""

CLASSES = 100_000
LABEL_CELLS = 1_000_000_000  # items times classes, in a multilabel task
COLUMNS = 250_000
PARQUET_CELLS = 500_000_000  # rows times columns, of a table that is read whole
LINE_BYTES = 16 * 2**20
UNPACKED_BYTES = 640 * 2**20
MATRIX_BYTES = 32 * 2**20
LABEL_FILE_BYTES = 32 * 2**20
SHEET_CELLS = 20_000_000  # rows times columns, up to the farthest filled cell
MISSING_CELLS = 10_000_000  # that short rows and empty lines lack, beyond one for each byte of the file
XML_TAGS = 1_000_000
NESTING = 200
IMAGE_PIXELS = 150_000_000
