#include "common.h"
#define STBI_WRITE_NO_STDIO
#define STB_IMAGE_WRITE_STATIC
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>

static void add(void *total, void *bytes, int count) { *(uint32_t *)total += *(unsigned char *)bytes + count; }

int main(void) {
	uint32_t total = 0;
	unsigned char *pixels = picture(256);
	for (int i = 0; i < 12; i++) stbi_write_jpg_to_func(add, &total, 256, 256, 4, pixels, 84 + i);
	printf("%u\n", total);
}
