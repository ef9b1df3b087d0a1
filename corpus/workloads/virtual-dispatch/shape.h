// Plane figures on an integer grid, whose coordinates stay within a few thousand.
#ifndef SHAPE_H
#define SHAPE_H

struct Point {
    int x, y;
};

class Shape {
public:
    virtual ~Shape() = default;
    virtual bool contains(Point point) const = 0;
    virtual int area() const = 0; // rounded down
};

// The caller owns the shapes that these return.
Shape *make_rectangle(Point corner, int width, int height);
Shape *make_triangle(Point a, Point b, Point c);
Shape *make_circle(Point centre, int radius);
Shape *make_ring(Point centre, int inner_radius, int outer_radius);

#endif
