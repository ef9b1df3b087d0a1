// The shapes with straight sides.
#include "shape.h"

namespace {

class Rectangle : public Shape {
public:
    Rectangle(Point corner, int width, int height)
        : corner_(corner), width_(width), height_(height) {}

    bool contains(Point point) const override {
        return point.x >= corner_.x && point.x < corner_.x + width_ &&
               point.y >= corner_.y && point.y < corner_.y + height_;
    }

    int area() const override { return width_ * height_; }

private:
    Point corner_;
    int width_, height_;
};

// Twice the area of the triangle abc, negative if its corners run clockwise.
int turn(Point a, Point b, Point c) {
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

class Triangle : public Shape {
public:
    Triangle(Point a, Point b, Point c)
        : a_(a), b_(turn(a, b, c) < 0 ? c : b), c_(turn(a, b, c) < 0 ? b : c) {}

    bool contains(Point point) const override {
        return turn(a_, b_, point) >= 0 && turn(b_, c_, point) >= 0 && turn(c_, a_, point) >= 0;
    }

    int area() const override { return turn(a_, b_, c_) / 2; }

private:
    Point a_, b_, c_; // anticlockwise
};

} // namespace

Shape *make_rectangle(Point corner, int width, int height) {
    return new Rectangle(corner, width, height);
}

Shape *make_triangle(Point a, Point b, Point c) {
    return new Triangle(a, b, c);
}
