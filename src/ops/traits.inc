// What an op is like, as the second column of facts.inc says. TRAIT(constant, its name in Lua)

// Each element of the result comes from the inputs' elements at that place, after broadcasting.
TRAIT(ELEMENTWISE, "elementwise")
TRAIT(COMMUTATIVE, "commutative")
// Each output is the very buffer of the input at that position.
TRAIT(FORWARDS, "forwards")
// Its output is its input's value, in a buffer of its own.
TRAIT(COPIES, "copies")
// Its output has its first input's elements in order, perhaps in the same buffer.
TRAIT(RESHAPES, "reshapes")
// It overwrites the buffer of its first input, which others may be reading.
TRAIT(IN_PLACE, "in_place")
// It is there for the error that it may raise.
TRAIT(CHECKS, "checks")
TRAIT(STOPS_GRADIENT, "stops_gradient")
// It exchanges data with other devices or workers.
TRAIT(COMMUNICATES, "communicates")

// Only TensorFlow's ops have the rest, as each implies inputs and attributes that passes rely on.

// Commutative but for NaN and the sign of zero.
TRAIT(NEARLY_COMMUTATIVE, "nearly_commutative")
// It looks at its inputs' shapes and not at their elements.
TRAIT(READS_SHAPE, "reads_shape")
// It reduces its first input over the axes that its second lists.
TRAIT(REDUCES, "reduces")
TRAIT(PRODUCT, "product")
TRAIT(CONVOLUTION, "convolution")
// It keeps weights small or tells a converter their range, which a constant in its place would not.
TRAIT(QUANTIZATION, "quantization")
// It has no kernel for a CPU, even under XLA.
TRAIT(NEEDS_TPU, "needs_tpu")

// It works along the axes that an input or an attribute names, and treats the others alike.
TRAIT(ALONG_AXES, "along_axes")
// The same, but the axis is one that its result gains.
TRAIT(ADDS_AXIS, "adds_axis")
// It is elementwise in inputs that have one shape, or are scalars.
TRAIT(JOINS_ALIKE, "joins_alike")
// Each of these treats the parts of its first input one by one, and its other inputs are settings.
// The parts are elements, vectors along the last axis, or rows along the first.
TRAIT(MAPS_ELEMENTS, "maps_elements")
TRAIT(ALONG_LAST_AXIS, "along_last_axis")
TRAIT(PER_ROW, "per_row")
// It makes dense, sparse or ragged tensors with a row for each row of its first input.
TRAIT(PARSES_ROWS, "parses_rows")
// Its second input says how much to add before and after each axis of its first.
TRAIT(PADS, "pads")
// It does the same at every place of an image, apart from its edges.
TRAIT(SLIDES, "slides")
// Its result nears a limit, which rounding lets it reach at large inputs.
TRAIT(SATURATES, "saturates")
// It gives what its first input holds for each index or key in its second.
TRAIT(LOOKS_UP, "looks_up")
// Its first input is the shape of its result, whose elements are all equal or drawn alike.
TRAIT(FILLS, "fills")

TRAIT(CONSTANT, "constant")
TRAIT(PLACEHOLDER, "placeholder")
// An argument or a result, written as a node.
TRAIT(PORT, "port")
// It gives a variable's handle, or a reference to one.
TRAIT(VARIABLE, "variable")
// Each of these takes the variable as its first input.
TRAIT(READS_VARIABLE, "reads_variable")
TRAIT(WRITES_VARIABLE, "writes_variable")
// It gives a lookup table's handle.
TRAIT(TABLE, "table")

// These run functions: once, one of several, or while a condition holds.
TRAIT(CALL, "call")
TRAIT(BRANCH, "branch")
TRAIT(LOOP, "loop")

// TensorFlow 1 makes its branches and loops of these.
TRAIT(SWITCH, "switch")
TRAIT(MERGE, "merge")
TRAIT(ENTER, "enter")
TRAIT(EXIT, "exit")
TRAIT(NEXT_ITERATION, "next_iteration")
TRAIT(LOOP_CONDITION, "loop_condition")
