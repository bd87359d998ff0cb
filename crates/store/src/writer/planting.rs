//! Committing a tree, a node at a time.
//!
//! The feed gets each new node, then the edits for the journal, then the record, and last the nodes
//! that the tree no longer uses. So whoever takes the commit back finds all that it allocated, and
//! whoever reads the record's item still finds the old tree whole.

use hither_arena::{Offset, Urgency};

use super::Writer;
use crate::{
    Collection, Error,
    collection::{
        Block, Branch, Changes, Descriptor, Drafts, LONGEST_NODE_BYTES, MOST_HEIGHT, Node,
        Progress, Tree, Trunk,
    },
    feed::{self, Change, Fate},
    index::Hash,
    keyspace::Keyspace,
    record::Content,
};

/// The key that a tree is committed under.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub keyspace: usize,
    pub hash: Hash,
    pub key: &'a [u8],
    pub deadline_ms: u64,
    pub urgency: Urgency,
}

#[derive(Clone, Copy, Debug)]
enum Stage {
    Trunk,
    MainTree,
    SecondTree,
    /// From this byte of the edits on.
    Edits(usize),
    Record,
    /// From this one of the unused nodes on.
    Pruning(usize),
}

/// How far the commit of one tree has got. It uses up the tree's drafts.
pub(crate) struct Planting {
    collection: Collection,
    trunk: Trunk,
    generation: u32,
    changes: Option<Progress>,
    stage: Stage,
    /// The drafts from the root down to the current one, each with the link that it has reached.
    stack: [(u32, usize); MOST_HEIGHT + 1],
    depth: usize,
}

impl Planting {
    #[inline]
    pub fn new(collection: &Collection) -> Self {
        let stock = collection.stock.unwrap_or_default();
        Self {
            collection: Collection { ..*collection },
            trunk: Trunk(stock.trunk),
            generation: stock.generation,
            changes: stock.changes,
            stage: Stage::Trunk,
            stack: Default::default(),
            depth: 0,
        }
    }

    /// Does one step. Returns about the bytes that it copied, or nothing if all is done.
    #[inline]
    pub fn advance(
        &mut self,
        writer: &mut Writer<'_>,
        drafts: &mut Drafts,
        site: Site<'_>,
    ) -> Result<Option<usize>, Error> {
        let mut bytes = 0;
        self.stage = match self.stage {
            Stage::Trunk => self
                .find_trunk(writer, site.urgency)
                .map(|()| Stage::MainTree)?,
            Stage::MainTree | Stage::SecondTree => {
                let is_main = matches!(self.stage, Stage::MainTree);
                match self.store_draft(writer, drafts, is_main, site.urgency)? {
                    Some(length) => return Ok(Some(length)),
                    None if is_main => Stage::SecondTree,
                    None if self.has_edits(writer, drafts, site) => Stage::Edits(0),
                    None => Stage::Record,
                }
            }
            Stage::Edits(start) => {
                let all = self.edits(drafts).unwrap_or_default();
                let (count, edits) = Changes::next_block(all.get(start..).unwrap_or_default());
                writer.store_node([&[count], edits], true, Fate::Edits, Urgency::Working)?;
                bytes += edits.len();
                match count > 0 && start + bytes < all.len() {
                    true => Stage::Edits(start + bytes),
                    false => Stage::Record,
                }
            }
            Stage::Record => self
                .write_record(writer, site)
                .map(|()| Stage::Pruning(0))?,
            Stage::Pruning(index) => {
                let Some(changes) = self.changes.filter(|changes| index < changes.unused) else {
                    return Ok(None);
                };
                writer.prune(drafts.changes[changes.index].unused[index])?;
                Stage::Pruning(index + 1)
            }
        };
        Ok(Some(bytes))
    }

    fn find_trunk(&mut self, writer: &mut Writer<'_>, urgency: Urgency) -> Result<(), Error> {
        if self.trunk.0.is_null() {
            let zeros = [&[0; Trunk::BYTES][..], &[]];
            self.trunk = Trunk(writer.store_node(zeros, false, Fate::Grown, urgency)?);
        } else if self.trunk.generation(writer.arena) != self.generation {
            // The attempt's reads hold, so no other record can have taken the tree over.
            writer.arena.mark_corrupt();
            return Err(Error::Corrupt);
        }
        Ok(())
    }

    /// Stores the next draft whose children are all stored, if the tree has one left.
    #[inline]
    fn store_draft(
        &mut self,
        writer: &mut Writer<'_>,
        drafts: &mut Drafts,
        is_main: bool,
        urgency: Urgency,
    ) -> Result<Option<usize>, Error> {
        let tree = if is_main {
            self.collection.main
        } else {
            self.collection.by_member
        };
        let Node::Draft(root) = tree.root else {
            return Ok(None);
        };
        if self.depth == 0 {
            (self.stack[0], self.depth) = ((root, 0), 1);
        }
        self.go_down(drafts, tree);
        self.depth -= 1;
        let (bytes, is_leaf) = (
            drafts.bytes(self.stack[self.depth].0),
            self.depth == tree.height.into(),
        );
        let length = bytes.len();
        if !(1..=LONGEST_NODE_BYTES).contains(&length) {
            writer.arena.mark_corrupt();
            return Err(Error::Corrupt);
        }
        let offset = writer.store_node([bytes, &[]], is_leaf, Fate::Grown, urgency)?;
        let stored = Node::Stored {
            offset,
            length: length as u32,
        };
        match self.depth.checked_sub(1).map(|above| self.stack[above]) {
            Some((parent, link)) => drafts.relink(parent, tree.order, link, stored),
            None if is_main => self.collection.main.root = stored,
            None => self.collection.by_member.root = stored,
        }
        Ok(Some(length))
    }

    /// Follows links to drafts for as long as there are any.
    #[inline]
    fn go_down(&mut self, drafts: &Drafts, tree: Tree) {
        while self.depth <= MOST_HEIGHT.min(tree.height.into()) {
            let (index, reached) = &mut self.stack[self.depth - 1];
            let Some(draft) = drafts.get(*index) else {
                return;
            };
            let branch = Branch {
                bytes: &draft.bytes,
                order: tree.order,
            };
            let changed = &draft.changed_links;
            let mut links = changed.start.max(*reached)..changed.end.min(branch.len());
            let Some((link, child)) = links.find_map(|link| match branch.child(link) {
                Node::Draft(child) => Some((link, child)),
                Node::Stored { .. } => None,
            }) else {
                return;
            };
            *reached = link;
            self.stack[self.depth] = (child, 0);
            self.depth += 1;
        }
    }

    fn edits<'a>(&self, drafts: &'a Drafts) -> Option<&'a [u8]> {
        let Some(changes) = self.changes else {
            return Some(&[]);
        };
        let all = &drafts.changes[changes.index];
        // Edits that move a large value again and again would be longer than the whole tree.
        let is_shorter = all.external_bytes as u64 <= self.collection.item_bytes;
        all.edits
            .as_ref()
            .filter(|_| is_shorter)?
            .get(..changes.edit_bytes)
    }

    /// Edits mean something only to a journal that has this tree under this key already.
    fn has_edits(&self, writer: &Writer<'_>, drafts: &Drafts, site: Site<'_>) -> bool {
        let arena = writer.arena;
        let is_in_place = || {
            Keyspace::current(arena, site.keyspace)
                .and_then(|it| it.directory(arena).find(arena, site.hash, site.key))
                .and_then(|(_, record)| record.descriptor(arena))
                .is_some_and(|descriptor| descriptor.trunk == self.trunk)
        };
        writer.store.is_journaled() && self.edits(drafts).is_some() && is_in_place()
    }

    fn write_record(&self, writer: &mut Writer<'_>, site: Site<'_>) -> Result<(), Error> {
        let collection = &self.collection;
        let descriptor = Descriptor {
            trunk: self.trunk,
            generation: self.generation.wrapping_add(1),
            count: collection.main.count,
            item_bytes: collection.item_bytes,
            roots: [collection.main, collection.by_member].map(|tree| (tree.root, tree.height)),
        };
        let bytes = descriptor.bytes();
        let content = Content::Collection {
            form: collection.form(),
            bytes: bytes.as_flattened(),
            deadline_ms: site.deadline_ms,
        };
        Ok(writer.write(site.keyspace, site.hash, site.key, content, site.urgency)?)
    }
}

impl Writer<'_> {
    /// Copies two parts end to end into a block that the feed names.
    #[inline]
    fn store_node(
        &mut self,
        [first, second]: [&[u8]; 2],
        is_leaf: bool,
        fate: Fate,
        urgency: Urgency,
    ) -> Result<Offset, Error> {
        let (arena, bytes) = (self.arena, Block::bytes_for(first.len() + second.len()));
        let mut step = arena.step(&mut self.hold.lock);
        let fresh = step.allocate(bytes, urgency)?;
        step.fill_bytes(fresh, 0, first);
        if !second.is_empty() {
            step.fill_bytes(fresh, first.len(), second);
        }
        let offset = fresh.offset();
        let block = Block {
            offset,
            bytes,
            is_leaf,
        };
        if let Some(extent) = block.extent(arena) {
            step.share_extent(extent);
        }
        feed::append(&mut step, Change::Node(fate, block))?;
        step.finish();
        self.add_backlog(0);
        Ok(offset)
    }

    #[inline]
    fn prune(&mut self, block: Block) -> Result<(), Error> {
        let mut step = self.arena.step(&mut self.hold.lock);
        feed::append(&mut step, Change::Node(Fate::Pruned, block))?;
        step.finish();
        let apart = block
            .extent(self.arena)
            .map_or(0, |it| self.arena.extent_bytes(it));
        self.add_backlog(block.bytes + apart);
        Ok(())
    }
}
