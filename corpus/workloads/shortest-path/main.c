/* Builds a random directed graph of NODES nodes and finds the distances to all
 * of them from eight sources, by Dijkstra's algorithm with a binary heap. */
#include "harness.h"

enum { DEGREE = 4, MAX_WEIGHT = 100, SOURCES = 8 };

typedef struct {
    uint32_t target, weight;
} Edge;

typedef struct {
    Edge edges[DEGREE];
} Node;

typedef struct {
    uint32_t distance, node;
} Visit;

typedef struct {
    Visit *visits;
    size_t count;
} Heap;

static void heap_push(Heap *heap, Visit visit) {
    size_t i = heap->count++;
    while (i > 0 && heap->visits[(i - 1) / 2].distance > visit.distance) {
        heap->visits[i] = heap->visits[(i - 1) / 2];
        i = (i - 1) / 2;
    }
    heap->visits[i] = visit;
}

static Visit heap_pop(Heap *heap) {
    Visit *visits = heap->visits;
    Visit nearest = visits[0], last = visits[--heap->count];
    size_t i = 0;
    for (size_t child = 1; child < heap->count; child = 2 * i + 1) {
        if (child + 1 < heap->count && visits[child + 1].distance < visits[child].distance)
            child++;
        if (last.distance <= visits[child].distance)
            break;
        visits[i] = visits[child];
        i = child;
    }
    visits[i] = last;
    return nearest;
}

/* The heap must be empty, with room for a visit for each edge and one more. */
static void find_distances(const Node *nodes, size_t count, uint32_t source, Heap *heap,
                           uint32_t *distances) {
    for (size_t i = 0; i < count; i++)
        distances[i] = UINT32_MAX;
    distances[source] = 0;
    heap_push(heap, (Visit){0, source});
    while (heap->count > 0) {
        Visit visit = heap_pop(heap);
        if (visit.distance > distances[visit.node])
            continue; /* a shorter way was found after this one was queued */
        for (int i = 0; i < DEGREE; i++) {
            Edge edge = nodes[visit.node].edges[i];
            uint32_t distance = visit.distance + edge.weight;
            if (distance < distances[edge.target]) {
                distances[edge.target] = distance;
                heap_push(heap, (Visit){distance, edge.target});
            }
        }
    }
}

/* The first edges form a cycle through every node, so all are reachable. */
static Node *generate_graph(uint32_t count, Random *random) {
    Node *nodes = allocate(count, sizeof *nodes);
    for (uint32_t node = 0; node < count; node++) {
        for (int i = 0; i < DEGREE; i++) {
            Edge *edge = &nodes[node].edges[i];
            edge->target = i == 0 ? (node + 1) % count : random_below(random, count);
            edge->weight = 1 + random_below(random, MAX_WEIGHT);
        }
    }
    return nodes;
}

int main(int argc, char **argv) {
    size_t count;
    Random random;
    if (!parse_arguments(argc, argv, "NODES", 10000000, &count, &random))
        return EXIT_USAGE;

    Node *nodes = generate_graph((uint32_t)count, &random);
    uint32_t *distances = allocate(count, sizeof *distances);
    Heap heap = {allocate(count * DEGREE + 1, sizeof(Visit)), 0};
    uint64_t checksum = 0;
    for (int i = 0; i < SOURCES; i++) {
        find_distances(nodes, count, random_below(&random, (uint32_t)count), &heap, distances);
        for (size_t node = 0; node < count; node++)
            checksum = checksum_add(checksum, distances[node]);
    }
    checksum_print(checksum);
    free(heap.visits);
    free(distances);
    free(nodes);
    return 0;
}
