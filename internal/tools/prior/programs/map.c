#include "common.h"
#define STB_DS_IMPLEMENTATION
#include <stb/stb_ds.h>

int main(void) {
	struct { uint32_t key, value; } *map = 0;
	uint32_t total = 0;
	for (int i = 0; i < 250000; i++) {
		uint32_t key = draw(8000);
		total += hmget(map, key);
		if (draw(4)) hmput(map, key, i);
		else hmdel(map, key);
	}
	printf("%u\n", total);
}
