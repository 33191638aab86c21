//! The few shapes that the charts are made of.

pub const INK: &str = "#1f2328";
pub const FAINT: &str = "#656d76";
pub const GRID: &str = "#d8dee4";

pub type Point = (f64, f64);

/// A picture with a white ground of its own, so that it reads on a dark page too.
pub struct Svg(String);

impl Svg {
    pub fn new(width: f64, height: f64, title: &str, subtitle: &str) -> Self {
        let mut svg = Self(format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
             viewBox='0 0 {width} {height}' font-family='Helvetica, Arial, sans-serif' \
             font-size='12' role='img'>\n<title>{}</title>\n",
            escaped(title)
        ));
        svg.rect((0.0, 0.0), (width, height), "#ffffff");
        svg.text((16.0, 28.0), INK, "font-size='17' font-weight='bold'", title);
        svg.text((16.0, 47.0), FAINT, "", subtitle);
        svg
    }

    /// Between two opposite corners.
    pub fn rect(&mut self, (x1, y1): Point, (x2, y2): Point, fill: &str) {
        let (x, y, width, height) = (x1.min(x2), y1.min(y2), (x2 - x1).abs(), (y2 - y1).abs());
        self.0 += &format!(
            "<rect x='{x:.1}' y='{y:.1}' width='{width:.1}' height='{height:.1}' fill='{fill}'/>\n"
        );
    }

    pub fn line(&mut self, points: &[Point], stroke: &str, attributes: &str) {
        let points = Vec::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1}"))).join(" ");
        self.0 +=
            &format!("<polyline points='{points}' fill='none' stroke='{stroke}' {attributes}/>\n");
    }

    pub fn dot(&mut self, (x, y): Point, fill: &str) {
        self.0 += &format!("<circle cx='{x:.1}' cy='{y:.1}' r='2.5' fill='{fill}'/>\n");
    }

    pub fn text(&mut self, (x, y): Point, fill: &str, attributes: &str, text: &str) {
        let text = escaped(text);
        self.0 +=
            &format!("<text x='{x:.1}' y='{y:.1}' fill='{fill}' {attributes}>{text}</text>\n");
    }

    pub fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
