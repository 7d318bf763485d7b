//! A plan as an indented list, each operator coloured by its time, with links to and from its findings.

use foreshock_types::Finding;
use maud::{Markup, html};

use super::class;
use crate::chart::{Chart, Tree};
use crate::document::Block;
use crate::{Document, percent, printable};

/// Deeper operators are not indented further, so that they stay on a phone's screen.
const DEEPEST_INDENT: usize = 16;

/// The findings that a page shows both in full and on a plan.
pub struct Links<'a>(Vec<&'a Finding>);

fn is_same(a: &Finding, b: &Finding) -> bool {
    (&a.rule, &a.place, &a.message) == (&b.rule, &b.place, &b.message)
}

impl<'a> Links<'a> {
    pub fn of(document: &'a Document) -> Self {
        let (mut shown, mut drawn) = (Vec::new(), Vec::new());
        for block in &document.blocks {
            match block {
                Block::Finding(finding) => shown.push(finding),
                Block::MoreFindings(findings) => shown.extend(findings),
                Block::Chart(Chart::Tree(tree)) => drawn.extend(tree.nodes.iter().flat_map(|node| &node.findings)),
                _ => {}
            }
        }
        Links(shown.into_iter().filter(|finding| drawn.iter().any(|own| is_same(own, finding))).collect())
    }

    pub fn number(&self, finding: &Finding) -> Option<usize> {
        self.0.iter().position(|own| is_same(own, finding))
    }
}

pub fn draw(tree: &Tree, links: &Links) -> Markup {
    html! {
        ul.tree {
            @for node in &tree.nodes {
                li.changed[node.change.is_some()] style=(format!("--depth:{};--heat:{:.0}%", node.depth.min(DEEPEST_INDENT), node.share.clamp(0.0, 1.0).sqrt() * 42.0)) {
                    span.share { @if node.share >= 0.005 { (percent(node.share)) } }
                    span.what {
                        span.operator { (printable(&node.label)) }
                        @if !node.detail.is_empty() { " " span.small { (printable(&node.detail)) } }
                        @if let Some(change) = &node.change { " " b { (printable(change)) } }
                        @for mark in &node.marks { " " span.tag { (printable(mark)) } }
                        @for (finding, number) in node.findings.iter().filter_map(|finding| Some((finding, links.number(finding)?))) {
                            " " a.tag.(class(finding.severity.into())) id={ "operator-" (number) } href={ "#finding-" (number) } { (printable(&finding.rule)) }
                        }
                    }
                }
            }
        }
    }
}
