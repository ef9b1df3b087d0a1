#include "common.h"
#define STB_DXT_IMPLEMENTATION
#include <stb/stb_dxt.h>

int main(void) {
	unsigned char *pixels = picture(128), block[16];
	uint32_t total = 0;
	for (int i = 0; i < 40000; i++) {
		stb_compress_dxt_block(block, pixels + 64 * (i % 1024), 1, STB_DXT_HIGHQUAL);
		total += block[i % 16];
	}
	printf("%u\n", total);
}
