#include "format/foreign.h"

#include "format/bundle/table.h"
#include "format/wire.h"

#define SIGNATURE(offset, bytes, description)                                                      \
  { offset, {bytes, sizeof(bytes) - 1}, description }

#define UNMARKED_UTF16 "UTF-16 text without a byte-order mark; save it as UTF-8"

typedef struct {
  size_t offset;
  Str bytes;
  const char *description;
} Signature;

static const Signature formats[] = {
    SIGNATURE(0, "version https://git-lfs.",
              "a Git LFS pointer; fetch the real file with 'git lfs pull'"),
    SIGNATURE(0, "/annex/objects/",
              "a git-annex pointer; fetch the real file with 'git annex get'"),
    SIGNATURE(0, "\x89HDF\r\n", "an HDF5 file, such as a Keras model; export it as a SavedModel"),
    SIGNATURE(0, "PK\x03\x04", "a zip archive, such as a .keras or PyTorch model"),
    SIGNATURE(0, "\x1F\x8B\x08", "a gzip archive; unpack it first"),
    SIGNATURE(0,
              "\xFD"
              "7zXZ",
              "an xz archive; unpack it first"),
    SIGNATURE(0, "\x28\xB5\x2F\xFD", "a Zstandard archive; unpack it first"),
    SIGNATURE(0, "BZh", "a bzip2 archive; unpack it first"),
    SIGNATURE(0, "\x93NUMPY", "a NumPy array"),
    SIGNATURE(0, "GGUF", "a GGUF model"),
    SIGNATURE(0, "\x89PNG", "a PNG image"),
    SIGNATURE(0,
              "\x7F"
              "ELF",
              "a program or a shared library"),
    SIGNATURE(0, "\xFF\xFE\0\0", "UTF-32 text; save it as UTF-8"),
    SIGNATURE(0, "\0\0\xFE\xFF", "UTF-32 text; save it as UTF-8"),
};

// These could occur by chance in a graph's names or weights.
static const Signature weak_formats[] = {
    SIGNATURE(4, "TFL3", "a TensorFlow Lite model"),
    SIGNATURE(257, "ustar", "a tar archive; unpack it first"),
    SIGNATURE(23, "brain.Event:", "a TensorBoard event file"),
    SIGNATURE(8, "{\"", "a safetensors file"),
    SIGNATURE(0, "n\0o\0d\0e", UNMARKED_UTF16),
    SIGNATURE(1, "n\0o\0d\0e", UNMARKED_UTF16),
    SIGNATURE(0, "\x80\x02", "a Python pickle"),
    SIGNATURE(0, "\x80\x03", "a Python pickle"),
    SIGNATURE(0, "\x80\x04", "a Python pickle"),
    SIGNATURE(0, "\x80\x05", "a Python pickle"),
};

static const Signature texts[] = {
    SIGNATURE(0, "item", "a label map"),
    SIGNATURE(0, "op ", "a list of op definitions (OpList)"),
    SIGNATURE(0, "model_checkpoint_path", "the list of a folder's checkpoints"),
    SIGNATURE(0, "model ", "an Object Detection pipeline configuration"),
    SIGNATURE(0, "ir_version", "an ONNX model"),
    SIGNATURE(0, "input_stream", "a MediaPipe graph"),
    SIGNATURE(0, "layer", "a Caffe model"),
    SIGNATURE(0, "name:", "a single node, or another tool's configuration"),
    SIGNATURE(0, "{", "JSON"),
    SIGNATURE(0, "<", "HTML or XML, such as a web page saved in place of a download"),
};

static const char *match(const Signature *signatures, size_t count, Str bytes) {
  for (const Signature *signature = signatures; signature < signatures + count; signature++)
    if (signature->offset < bytes.size &&
        str_starts_with(str_drop(bytes, signature->offset), signature->bytes))
      return signature->description;
  return NULL;
}

const char *foreign_format(Str bytes) {
  return match(formats, COUNT_OF(formats), bytes);
}

const char *foreign_text(Str text) {
  return match(texts, COUNT_OF(texts), text);
}

static bool has(Str message, uint32_t tag) {
  for (WireField field; wire_next(&message, &field);)
    if (field.tag == tag) return true;
  return false;
}

const char *foreign_message(Str bytes) {
  if (str_ends_with(bytes, STR(TABLE_MAGIC)))
    return "a checkpoint, which holds variables but no graph; look for a .meta file beside it";
  const char *format = match(weak_formats, COUNT_OF(weak_formats), bytes);
  if (format) return format;
  if (has(bytes, VARINT_TAG(1)) && has(bytes, BYTES_TAG(7)) && has(bytes, BYTES_TAG(8)))
    return "an ONNX model";
  if (has(bytes, VARINT_TAG(1)) && has(bytes, VARINT_TAG(2)) && has(bytes, BYTES_TAG(6)))
    return "a SavedModel's fingerprint; name the folder instead";

  Str first = {0};
  wire_next_bytes(&bytes, BYTES_TAG(1), &first);
  if (str_starts_with(wire_get_bytes(first, BYTES_TAG(3)), STR("root")))
    return "a SavedModel's Keras metadata; name the folder instead";
  Str name = wire_get_bytes(first, BYTES_TAG(1)), argument = wire_get_bytes(first, BYTES_TAG(3));
  if (!argument.size) argument = wire_get_bytes(first, BYTES_TAG(2));
  if (name.size && name.data[0] > ' ' && has(argument, BYTES_TAG(1)))
    return "a list of op definitions (OpList)";
  return NULL;
}
