//! Places for the nodes and routes for the edges.
//!
//! Each composite is laid out by itself, from the inside out, with dagre's layers. An edge that crosses a border is cut
//! there into legs, which meet at ports. Every edge is laid out downward, and turned round afterwards if it leads up,
//! so it is known beforehand on which side a port lies. Edges bend only in the gaps between layers, where no node is.

use dagre::graph::{Graph, GraphOptions};
use dagre::layout::types::LabelPos;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel};

use crate::picture::{Node, Picture, Shape};
use crate::text::{self, FONT_SIZE, LINE_HEIGHT, SMALL_FONT_SIZE};

const PADDING: f64 = 14.0;
/// How far a loop reaches out from its node.
pub const LOOP_REACH: f64 = 26.0;
/// The straight end of an edge, which its arrowhead needs.
const STUB: f64 = 9.0;
pub const LIFELINE_STEP: f64 = 18.0;

pub type Point = (f64, f64);

#[derive(Clone, Copy, Debug, Default)]
pub struct Area {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Route {
    /// From the source to the target. Empty for a loop.
    pub points: Vec<Point>,
    pub label: Area,
}

#[derive(Debug, Default)]
pub struct Layout {
    pub nodes: Vec<Area>,
    pub routes: Vec<Route>,
    pub size: Point,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Node(usize),
    /// A port on the border of the composite that the leg is in.
    Border,
}

/// The part of an edge that lies directly within one composite, from above to below.
struct Leg {
    edge: usize,
    owner: Option<usize>,
    ends: [End; 2],
    has_label: bool,
    /// Relative to the composite.
    points: Vec<Point>,
}

struct Planner<'a> {
    picture: &'a Picture,
    /// The order in which a walk from the start meets the nodes. Edges lead down in this order.
    order: Vec<usize>,
    /// Those of an edge lie together, from above to below.
    legs: Vec<Leg>,
    layout: Layout,
}

/// The width of each entry's column in a sequence, and the height of their boxes.
pub fn columns(entries: &[(String, kripke_chart::Nature)]) -> (Vec<f64>, f64) {
    let lines = || entries.iter().map(|(name, _)| text::wrapped(name));
    let tallest = lines().map(|lines| lines.len()).max().unwrap_or(1);
    (lines().map(|lines| text::width(&lines, SMALL_FONT_SIZE) + 26.0).collect(), tallest as f64 * LINE_HEIGHT + 8.0)
}

/// The room for a node's text.
pub fn text_size(node: &Node) -> Point {
    let small = [&node.details[..], &node.flags].concat();
    let width = (1.06 * text::width(&node.title, FONT_SIZE)).max(1.06 * text::width(&small, SMALL_FONT_SIZE));
    (width, (node.title.len() + small.len()) as f64 * LINE_HEIGHT)
}

fn size(node: &Node) -> Point {
    let (width, height) = text_size(node);
    match &node.shape {
        Shape::State { .. } | Shape::Region => ((width + 28.0).max(56.0), height + 18.0),
        Shape::Entry(_) => (width + 24.0, height + 10.0),
        Shape::Start => (14.0, 14.0),
        Shape::End => (20.0, 20.0),
        Shape::Choice | Shape::Sign => (28.0, 28.0),
        Shape::Bar => (90.0, 7.0),
        Shape::Junction => (10.0, 10.0),
        Shape::Sequence(entries) => {
            let (widths, head) = columns(entries);
            (widths.iter().sum::<f64>() + 36.0, head + 20.0 + entries.len() as f64 * LIFELINE_STEP)
        }
    }
}

pub fn lay_out(picture: &Picture) -> Layout {
    let sized = |lines: Vec<String>| match lines.len() {
        0 => Route::default(),
        count => {
            let label = Area {
                width: text::width(&lines, SMALL_FONT_SIZE) + 6.0,
                height: count as f64 * LINE_HEIGHT,
                ..Area::default()
            };
            Route { label, points: Vec::new() }
        }
    };
    let routes = picture.edges.iter().map(|edge| sized(edge.lines())).collect();
    let layout = Layout { nodes: vec![Area::default(); picture.nodes.len()], routes, size: (0.0, 0.0) };
    let mut planner = Planner { picture, order: Vec::new(), legs: Vec::new(), layout };
    planner.order = planner.walk();
    let is_upward: Vec<bool> = (0..picture.edges.len()).map(|edge| planner.cut(edge)).collect();
    planner.layout.size = planner.arrange(None, 0.0);
    planner.place(None, (0.0, 0.0));
    planner.join_legs(&is_upward);
    planner.layout
}

impl Planner<'_> {
    /// The node and the composites around it, outermost first.
    fn path(&self, node: usize) -> Vec<usize> {
        let mut path: Vec<usize> = std::iter::successors(Some(node), |&node| self.picture.nodes[node].parent).collect();
        path.reverse();
        path
    }

    /// Breadth-first from the starts, within each set of nodes that all reach each other.
    fn walk(&self) -> Vec<usize> {
        let (nodes, mut successors) = (&self.picture.nodes, vec![Vec::new(); self.picture.nodes.len()]);
        for edge in &self.picture.edges {
            let (from, to) = (self.path(edge.source), self.path(edge.target));
            from.iter().zip(&to).find(|(a, b)| a != b).into_iter().for_each(|(&a, &b)| successors[a].push(b));
        }
        let mut roots: Vec<usize> = (0..nodes.len()).collect();
        roots.sort_by_key(|&node| nodes[node].shape != Shape::Start);
        let mut met = kripke_model::Numbering::default();
        for root in roots {
            let mut next = met.items.len();
            met.number(root);
            while let Some(&node) = met.items.get(next) {
                successors[node].iter().for_each(|&successor| _ = met.number(successor));
                next += 1;
            }
        }
        let mut order: Vec<usize> = (0..nodes.len()).map(|node| met.number(node) as usize).collect();
        // An edge that is on no cycle can always lead down.
        let components = kripke_logic::graph::components_of(&successors);
        for (rank, (members, _)) in components.iter().rev().enumerate() {
            members.iter().for_each(|&node| order[node] += rank * nodes.len());
        }
        order
    }

    /// Cuts an edge into legs, and says whether it leads up.
    fn cut(&mut self, edge: usize) -> bool {
        let (source, target) = (self.picture.edges[edge].source, self.picture.edges[edge].target);
        let (mut upper, mut lower) = (self.path(source), self.path(target));
        let shared = upper.iter().zip(&lower).take_while(|(a, b)| a == b).count();
        let is_upward = match (upper.get(shared), lower.get(shared)) {
            (None, None) => return false,
            (Some(&from), Some(&to)) => self.order[from] > self.order[to],
            _ => false,
        };
        if is_upward {
            std::mem::swap(&mut upper, &mut lower);
        }
        let leg = |owner, ends, has_label| Leg { edge, owner, ends, has_label, points: Vec::new() };
        let outward =
            upper[shared..].windows(2).rev().map(|pair| leg(Some(pair[0]), [End::Node(pair[1]), End::Border], false));
        let inward =
            lower[shared..].windows(2).map(|pair| leg(Some(pair[0]), [End::Border, End::Node(pair[1])], false));
        let ends = [&upper, &lower].map(|path| path.get(shared).map_or(End::Border, |&node| End::Node(node)));
        self.legs.extend(outward.chain([leg(upper[..shared].last().copied(), ends, true)]).chain(inward));
        is_upward
    }

    fn children(&self, owner: Option<usize>) -> Vec<usize> {
        (0..self.picture.nodes.len()).filter(|&node| self.picture.nodes[node].parent == owner).collect()
    }

    fn loop_of(&self, node: usize) -> Option<usize> {
        self.picture.edges.iter().position(|edge| (edge.source, edge.target) == (node, node))
    }

    /// Lays out what lies in `owner`, below a head of this height, and gives the size that it needs.
    fn arrange(&mut self, owner: Option<usize>, head: f64) -> Point {
        let mut children = self.children(owner);
        let mut graph = Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: false });
        let (mut margins, mut busiest) = (vec![0.0; self.picture.nodes.len()], 0);
        for &child in &children {
            let (node, own) = (&self.picture.nodes[child], size(&self.picture.nodes[child]));
            let (width, height) = match self.children(Some(child)).is_empty() {
                true => own,
                false => self.arrange(Some(child), text_size(node).1 + if node.title.is_empty() { 0.0 } else { 10.0 }),
            };
            let on_side = |side: usize| self.legs.iter().filter(|leg| leg.ends[side] == End::Node(child)).count();
            let is_box = matches!(node.shape, Shape::State { .. } | Shape::Entry(_) | Shape::Bar);
            let width = if is_box { width.max(8.0 + 15.0 * on_side(0).max(on_side(1)) as f64) } else { width };
            busiest = busiest.max(on_side(0).max(on_side(1)));
            self.layout.nodes[child] = Area { width, height, ..Area::default() };
            let looped = self.loop_of(child).map(|edge| self.layout.routes[edge].label);
            let right = looped.map_or(0.0, |label| LOOP_REACH + 4.0 + label.width);
            // Room on the left too keeps the node in line with those above and below it.
            margins[child] = right.min(110.0);
            let (width, height) =
                (margins[child] + width + right, height.max(looped.map_or(0.0, |label| label.height)));
            graph.set_node(child.to_string(), Some(NodeLabel { width, height, ..NodeLabel::default() }));
        }
        let legs: Vec<usize> = (0..self.legs.len()).filter(|&leg| self.legs[leg].owner == owner).collect();
        children.sort_by_key(|&child| self.order[child]);
        let mut ranks = vec![0; self.picture.nodes.len()];
        for (&child, &leg) in children.iter().flat_map(|child| legs.iter().map(move |leg| (child, leg))) {
            if let [End::Node(from), End::Node(to)] = self.legs[leg].ends
                && from == child
            {
                ranks[to] = ranks[to].max(ranks[from] + 1);
            }
        }
        let key =
            |leg: usize, end: End| if let End::Node(node) = end { node.to_string() } else { format!("port {leg}") };
        for &leg in &legs {
            let Leg { ends, edge, has_label, .. } = self.legs[leg];
            let minlen = match ends {
                [End::Border, End::Node(node)] => ranks[node] + 1,
                [End::Node(node), End::Border] => ranks.iter().max().unwrap_or(&0) - ranks[node] + 1,
                _ => 1,
            };
            if ends.contains(&End::Border) {
                graph.set_node(key(leg, End::Border), Some(NodeLabel::default()));
            }
            let Area { width, height, .. } = if has_label { self.layout.routes[edge].label } else { Area::default() };
            let label = EdgeLabel { minlen, width, height, labelpos: LabelPos::Center, ..EdgeLabel::default() };
            graph.set_edge(key(leg, ends[0]), key(leg, ends[1]), Some(label), Some(&leg.to_string()));
        }
        let ranksep = (28.0 + 12.0 * busiest as f64).clamp(52.0, 150.0);
        dagre::layout(
            &mut graph,
            Some(LayoutOptions { nodesep: 26.0, edgesep: 16.0, ranksep, ..LayoutOptions::default() }),
        );

        let area = |key: &str| {
            let node = graph.node(key).expect("it was added");
            let (x, y) = (node.x.unwrap_or(0.0), node.y.unwrap_or(0.0));
            Area { x: x - node.width / 2.0, y: y - node.height / 2.0, width: node.width, height: node.height }
        };
        let laid = |leg: usize| {
            graph
                .edge(&key(leg, self.legs[leg].ends[0]), &key(leg, self.legs[leg].ends[1]), Some(&leg.to_string()))
                .expect("it was added")
        };
        let label_area = |leg: usize| {
            let (label, Area { width, height, .. }) = (laid(leg), self.layout.routes[self.legs[leg].edge].label);
            let (x, y) = label.x.zip(label.y).filter(|_| self.legs[leg].has_label && height > 0.0)?;
            Some(Area { x: x - width / 2.0, y: y - height / 2.0, width, height })
        };
        let labels: Vec<Option<Area>> = legs.iter().map(|&leg| label_area(leg)).collect();
        let solids: Vec<Area> =
            children.iter().map(|child| area(&child.to_string())).chain(labels.iter().flatten().copied()).collect();
        let layer = |y: f64| {
            let half = solids
                .iter()
                .filter(|solid| (solid.y + solid.height / 2.0 - y).abs() < 0.5)
                .map(|solid| solid.height / 2.0)
                .fold(0.0, f64::max);
            (y - half, y + half)
        };
        let route = |&leg: &usize| {
            let (points, ends) = (&laid(leg).points, self.legs[leg].ends.map(|end| (end, area(&key(leg, end)))));
            let bends = points[1..points.len() - 1]
                .iter()
                .flat_map(|point| [(point.x, layer(point.y).0), (point.x, layer(point.y).1)]);
            let [from, to] = ends.map(|(_, area)| (area.x + area.width / 2.0, layer(area.y + area.height / 2.0)));
            [(from.0, from.1.1)].into_iter().chain(bends).chain([(to.0, to.1.0)]).collect::<Vec<Point>>()
        };
        let routes: Vec<Vec<Point>> = legs.iter().map(route).collect();
        let corners = solids.iter().flat_map(|area| [(area.x, area.y), (area.x + area.width, area.y + area.height)]);
        let all: Vec<Point> = corners.chain(routes.iter().flatten().copied()).collect();
        let extent = |of: fn(&Point) -> f64| {
            (all.iter().map(of).fold(f64::MAX, f64::min), all.iter().map(of).fold(f64::MIN, f64::max))
        };
        let ((left, right), (top, bottom)) = (extent(|point| point.0), extent(|point| point.1));
        let width = (right - left + 2.0 * PADDING)
            .max(owner.map_or(0.0, |owner| text_size(&self.picture.nodes[owner]).0 + 28.0));
        let (dx, dy, height) =
            ((width - right - left) / 2.0, head + PADDING - top, head + bottom - top + 2.0 * PADDING);
        for &child in &children {
            let (room, own) = (area(&child.to_string()), &mut self.layout.nodes[child]);
            (own.x, own.y) = (room.x + margins[child] + dx, room.y + (room.height - own.height) / 2.0 + dy);
        }
        for ((&leg, route), label) in legs.iter().zip(routes).zip(labels) {
            let leg = &mut self.legs[leg];
            leg.points = route.into_iter().map(|(x, y)| (x + dx, y + dy)).collect();
            label.into_iter().for_each(|label| {
                self.layout.routes[leg.edge].label = Area { x: label.x + dx, y: label.y + dy, ..label }
            });
        }
        (width, height)
    }

    /// Moves what lies in `owner` to where that is.
    fn place(&mut self, owner: Option<usize>, (dx, dy): Point) {
        for leg in self.legs.iter_mut().filter(|leg| leg.owner == owner) {
            leg.points.iter_mut().for_each(|point| *point = (point.0 + dx, point.1 + dy));
            if leg.has_label {
                let label = &mut self.layout.routes[leg.edge].label;
                (label.x, label.y) = (label.x + dx, label.y + dy);
            }
        }
        for child in self.children(owner) {
            let area = &mut self.layout.nodes[child];
            (area.x, area.y) = (area.x + dx, area.y + dy);
            let area = *area;
            if let Some(label) = self.loop_of(child).map(|edge| &mut self.layout.routes[edge].label) {
                (label.x, label.y) =
                    (area.x + area.width + LOOP_REACH + 2.0, area.y + (area.height - label.height) / 2.0);
            }
            self.place(Some(child), (area.x, area.y));
        }
    }

    /// Spreads the legs along the sides of their nodes, leads them to their ports, and makes routes of them.
    fn join_legs(&mut self, is_upward: &[bool]) {
        let is_last = |legs: &[Leg], leg: usize, side: usize| {
            let neighbour = if side == 0 { leg.checked_sub(1) } else { Some(leg + 1) };
            neighbour.and_then(|other| legs.get(other)).is_none_or(|other| other.edge != legs[leg].edge)
        };
        let at = |leg: &Leg, side: usize, inward: usize| if side == 0 { inward } else { leg.points.len() - 1 - inward };
        for (node, side) in (0..self.picture.nodes.len()).flat_map(|node| [(node, 0), (node, 1)]) {
            let mut own: Vec<usize> = (0..self.legs.len())
                .filter(|&leg| self.legs[leg].ends[side] == End::Node(node) && is_last(&self.legs, leg, side))
                .collect();
            let next_x = |leg: usize| self.legs[leg].points[at(&self.legs[leg], side, 1)].0;
            own.sort_by(|&a, &b| next_x(a).total_cmp(&next_x(b)));
            let (area, shape) = (self.layout.nodes[node], &self.picture.nodes[node].shape);
            let is_round = matches!(shape, Shape::Start | Shape::End | Shape::Choice | Shape::Sign | Shape::Junction);
            let (middle, reach) =
                (area.x + area.width / 2.0, if is_round { area.width * 0.3 } else { area.width / 2.0 - 11.0 });
            let gap = (2.0 * reach / (own.len().max(2) - 1) as f64).min(16.0);
            let mut xs: Vec<f64> = Vec::new();
            for (place, &leg) in own.iter().enumerate() {
                let (least, most) = (
                    xs.last().map_or(middle - reach, |last| last + gap),
                    middle + reach - gap * (own.len() - 1 - place) as f64,
                );
                xs.push(if is_round && own.len() == 1 { middle } else { next_x(leg).min(most).max(least) });
            }
            for (leg, x) in own.into_iter().zip(xs) {
                let (radius, offset) = (area.height / 2.0, (x - middle).abs());
                let depth = match shape {
                    Shape::Choice => radius - offset,
                    _ if is_round => (radius * radius - offset * offset).sqrt(),
                    _ => radius,
                };
                let (leg, sign) = (&mut self.legs[leg], if side == 0 { 1.0 } else { -1.0 });
                let (end, y) = (at(leg, side, 0), area.y + radius + sign * depth);
                let has_head = (side == 0) == is_upward[leg.edge];
                leg.points[end] =
                    (x, sign * (sign * leg.points[end].1).max(sign * y + if has_head { STUB } else { 0.0 }));
                leg.points.insert(end + side, (x, y));
            }
        }
        for number in 0..self.legs.len() {
            for side in [0, 1] {
                let (leg, is_last) = (&self.legs[number], is_last(&self.legs, number, side));
                let end = at(leg, side, 0);
                match (leg.ends[side], leg.owner) {
                    (End::Border, Some(owner)) => {
                        let (x, area) = (leg.points[end].0, self.layout.nodes[owner]);
                        self.legs[number].points.insert(end + side, (x, area.y + area.height * side as f64));
                    }
                    (End::Node(_), _) if !is_last => {
                        let inner = &self.legs[number + 2 * side - 1];
                        self.legs[number].points[end].0 = inner.points[at(inner, 1 - side, 0)].0;
                    }
                    _ => {}
                }
            }
        }
        self.legs.iter().for_each(|leg| self.layout.routes[leg.edge].points.extend(&leg.points));
        for (route, _) in self.layout.routes.iter_mut().zip(is_upward).filter(|(_, is_upward)| **is_upward) {
            route.points.reverse();
        }
        self.layout.routes.iter_mut().for_each(|route| route.points.dedup());
    }
}
