// Checks, parses and prints any message in proto/, given its schema.
// An error gives the place and the cause; only message_read adds the file's name.
#pragma once

#include "format/validate.h"
#include "io/file.h"

// Checks a binary message as TensorFlow would. After this, protobuf-c can safely unpack it.
// `normal` is its normal form: `message` itself, or a merged copy in `storage`, an empty buffer.
bool message_check(Buffer *storage, const MessageSchema *schema, Str message, Str *normal);
// The second half of that, for a caller that has the validation already.
bool message_accept(Buffer *storage, const Validation *validation, Str *normal);

// Appends the normal form of the message that `text` spells, in UTF-8 or UTF-16.
bool message_parse(Buffer *out, const MessageSchema *schema, Str text);
// Appends the normal form of a message that is given as binary or as text.
bool message_decode(Buffer *out, const MessageSchema *schema, Str bytes);
// The same for a file, or standard input for "-".
bool message_read(Buffer *out, const MessageSchema *schema, const char *path);

// Appends a binary message's text.
bool message_print(Buffer *out, const MessageSchema *schema, Str message);
