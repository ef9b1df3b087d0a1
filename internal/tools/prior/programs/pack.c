#include "common.h"
#define STB_RECT_PACK_IMPLEMENTATION
#include <stb/stb_rect_pack.h>

int main(void) {
	enum { count = 7000, side = 4096 };
	static stbrp_rect rects[count];
	static stbrp_node nodes[side];
	stbrp_context context;
	for (int i = 0; i < count; i++) rects[i] = (stbrp_rect){.w = 4 + draw(30), .h = 4 + draw(30)};
	stbrp_init_target(&context, side, side, nodes, side);
	stbrp_setup_heuristic(&context, STBRP_HEURISTIC_Skyline_BF_sortHeight);
	stbrp_pack_rects(&context, rects, count);
	printf("%d %d\n", rects[count - 1].x, rects[count - 1].y);
}
