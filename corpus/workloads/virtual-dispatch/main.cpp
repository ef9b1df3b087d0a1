// For each of POINTS random points, adds up the areas of the shapes that
// contain it, through virtual calls. The shapes are in random order: 80%
// rectangles, 12% circles, 5% triangles and 3% rings.
#include "harness.h"
#include "shape.h"

namespace {

constexpr int scene_size = 4096;

int random_length(Random *random) {
    return 20 + static_cast<int>(random_below(random, 300));
}

Point random_point(Random *random) {
    int x = static_cast<int>(random_below(random, 1000));
    int y = static_cast<int>(random_below(random, 1000));
    return {x, y};
}

Shape *random_shape(Random *random) {
    Point origin = random_point(random);
    int width = random_length(random);
    int height = random_length(random);
    uint32_t percentile = random_below(random, 100);
    if (percentile < 80)
        return make_rectangle(origin, width, height);
    if (percentile < 92)
        return make_circle(origin, width / 2);
    if (percentile < 97)
        return make_triangle(origin, {origin.x + width, origin.y},
                             {origin.x + width / 2, origin.y + height});
    return make_ring(origin, width / 4, width / 2);
}

// A plain array, since <vector> and <memory> would be most of the build time.
class Scene {
public:
    explicit Scene(Random *random) {
        for (Shape *&shape : shapes_)
            shape = random_shape(random);
    }

    ~Scene() {
        for (Shape *shape : shapes_)
            delete shape;
    }

    Scene(const Scene &) = delete;
    Scene &operator=(const Scene &) = delete;

    uint64_t area_over(Point point) const {
        uint64_t total = 0;
        for (const Shape *shape : shapes_)
            if (shape->contains(point))
                total += shape->area();
        return total;
    }

private:
    Shape *shapes_[scene_size];
};

} // namespace

int main(int argc, char **argv) {
    size_t points;
    Random random;
    if (!parse_arguments(argc, argv, "POINTS", 10000000, &points, &random))
        return EXIT_USAGE;

    Scene scene(&random);
    uint64_t checksum = 0;
    for (size_t i = 0; i < points; i++)
        checksum = checksum_add(checksum, scene.area_over(random_point(&random)));
    checksum_print(checksum);
    return 0;
}
