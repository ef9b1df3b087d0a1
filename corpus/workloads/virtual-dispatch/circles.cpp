// The round shapes.
#include "shape.h"

namespace {

class Circle : public Shape {
public:
    Circle(Point centre, int radius) : centre_(centre), radius_(radius) {}

    bool contains(Point point) const override {
        int dx = point.x - centre_.x, dy = point.y - centre_.y;
        return dx * dx + dy * dy <= radius_ * radius_;
    }

    int area() const override { return radius_ * radius_ * 355 / 113; }

private:
    Point centre_;
    int radius_;
};

class Ring : public Circle {
public:
    Ring(Point centre, int inner_radius, int outer_radius)
        : Circle(centre, outer_radius), hole_(centre, inner_radius) {}

    bool contains(Point point) const override {
        return Circle::contains(point) && !hole_.contains(point);
    }

    int area() const override { return Circle::area() - hole_.area(); }

private:
    Circle hole_;
};

} // namespace

Shape *make_circle(Point centre, int radius) {
    return new Circle(centre, radius);
}

Shape *make_ring(Point centre, int inner_radius, int outer_radius) {
    return new Ring(centre, inner_radius, outer_radius);
}
