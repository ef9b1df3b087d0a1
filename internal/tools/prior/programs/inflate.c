#include "common.h"
#define STBI_WRITE_NO_STDIO
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#include <stb/stb_image_write.h>
#define STBI_ONLY_ZLIB
#define STBI_SUPPORT_ZLIB
#define STB_IMAGE_STATIC
#define STB_IMAGE_IMPLEMENTATION
#include <stb/stb_image.h>

int main(void) {
	enum { side = 96, size = 4 * side * side };
	static char plain[size];
	int length;
	char *packed = (char *)stbi_zlib_compress(picture(side), size, &length, 5);
	uint32_t total = 0;
	for (int i = 0; i < 80; i++) total += stbi_zlib_decode_buffer(plain, size, packed, length);
	printf("%u %u\n", total, checksum((unsigned char *)plain, size));
}
