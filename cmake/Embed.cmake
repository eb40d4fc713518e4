# Run with -P. Writes OUTPUT, a C table of the FILES, whose paths are relative to the working folder.

set(arrays "")
set(entries "")
set(count 0)
foreach(path IN LISTS FILES)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND arrays "static const unsigned char file_${count}[] = {${bytes}0};\n")
  string(APPEND entries
         "    {\"${path}\", {(const char *)file_${count}, sizeof file_${count} - 1}},\n")
  math(EXPR count "${count} + 1")
endforeach()
file(WRITE ${OUTPUT}
     "${arrays}const EmbeddedFile embedded_files[] = {\n${entries}    {NULL, {NULL, 0}},\n};\n")
