// Writes a picture in Graphviz's language.
#pragma once

#include "reports/draw/picture.h"

void picture_print_dot(Buffer *out, const Picture *picture);
