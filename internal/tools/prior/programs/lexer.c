#include "common.h"
#define STB_C_LEXER_IMPLEMENTATION
#include <stb/stb_c_lexer.h>

int main(void) {
	static const char *words[] = {"count ", "+= ", "12345 ", "(", ") ", "\"text\" ", "/* note */", "next_item", "; ", "->", "\n"};
	static char text[1 << 18], store[1 << 12];
	char *end = text;
	while (end < text + sizeof text - 32) end = stpcpy(end, words[draw(sizeof words / sizeof *words)]);
	uint32_t total = 0;
	for (int i = 0; i < 16; i++) {
		stb_lexer lexer;
		stb_c_lexer_init(&lexer, text, end, store, sizeof store);
		while (stb_c_lexer_get_token(&lexer)) total = total * 3 + lexer.token;
	}
	printf("%u\n", total);
}
