#include "common.h"
#define STB_SPRINTF_IMPLEMENTATION
#include <stb/stb_sprintf.h>

int main(void) {
	char text[256];
	uint32_t total = 0;
	for (int i = 0; i < 80000; i++) {
		total += stbsp_sprintf(text, "%d %-8x %s %.3f %g", draw(1000000), draw(65536), "word", draw(99999) / 7.0, i / 3.0);
		total += text[3];
	}
	printf("%u\n", total);
}
