// What the survey's programs share. Each drives one of the stb libraries for about 10 ms.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint32_t state = 1;

static inline uint32_t draw(uint32_t below) {
	state = state * 1664525 + 1013904223;
	return (state >> 8) % below;
}

// picture gives RGBA pixels: smooth, with some noise.
static inline unsigned char *picture(int side) {
	unsigned char *pixels = malloc(4 * side * side);
	for (int i = 0; i < 4 * side * side; i++) pixels[i] = i / 4 % side / 2 + i / (4 * side) * (i % 4) / 3 + draw(4);
	return pixels;
}

static inline uint32_t checksum(const unsigned char *bytes, int count) {
	uint32_t sum = 0;
	for (int i = 0; i < count; i += 7) sum = sum * 31 + bytes[i];
	return sum;
}
