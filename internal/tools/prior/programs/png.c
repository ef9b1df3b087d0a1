#include "common.h"
#define STBI_WRITE_NO_STDIO
#define STB_IMAGE_WRITE_STATIC
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>

static void print(void *context, void *bytes, int count) { printf("%u\n", checksum(bytes, count)); }

int main(void) { return !stbi_write_png_to_func(print, 0, 200, 200, 4, picture(200), 0); }
