#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "data/sheet.hpp"

namespace rectiflow {

/// The distinct texts of one column. Its index holds no text and allocates no nodes, which a standard map would spend
/// most of a read on.
class alignas(64) Vocabulary {
 public:
  /// A text on its way in. Its hash can be found by any thread.
  struct Entry {
    std::string_view text;
    std::uint32_t hash = 0;
    std::uint32_t word = 0;

    explicit Entry(std::string_view cell)
        : text(cell), hash(static_cast<std::uint32_t>(std::hash<std::string_view>()(cell))) {}
  };

  /// The cell that stands for `text`, which is on `line`.
  [[nodiscard]] double add(std::string_view text, std::size_t line) {
    return Sheet::cell_of_word(word_of(Entry(text), line));
  }

  /// Sets the `word` of entries from consecutive lines.
  void add(std::span<Entry> entries, std::size_t first_line) {
    // The index of many distinct texts is larger than the cache.
    constexpr std::size_t kAhead = 16;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (i + kAhead < entries.size()) __builtin_prefetch(&slots_[entries[i + kAhead].hash & (slots_.size() - 1)]);
      entries[i].word = word_of(entries[i], first_line + i);
    }
  }

  [[nodiscard]] std::vector<Word> take() && {
    for (Word& word : words_) {
      if (word.text.starts_with('\'')) word.text = cell_to_text(word.text);
    }
    return std::move(words_);
  }

 private:
  static constexpr std::uint32_t kFree = -1;
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t word = kFree;
  };

  std::uint32_t word_of(const Entry& entry, std::size_t line) {
    const std::string_view text = entry.text;
    const std::uint32_t hash = entry.hash;
    std::size_t at = hash & (slots_.size() - 1);
    while (slots_[at].word != kFree && (slots_[at].hash != hash || words_[slots_[at].word].text != text)) {
      at = (at + 1) & (slots_.size() - 1);
    }
    if (slots_[at].word == kFree) {
      slots_[at] = {hash, static_cast<std::uint32_t>(words_.size())};
      words_.push_back({std::string(text), 0, line});
    }
    const std::uint32_t word = slots_[at].word;
    ++words_[word].rows;
    if (2 * words_.size() > slots_.size()) grow();
    return word;
  }

  void grow() {
    std::vector<Slot> larger(4 * slots_.size());
    for (const Slot slot : slots_) {
      if (slot.word == kFree) continue;
      std::size_t at = slot.hash & (larger.size() - 1);
      while (larger[at].word != kFree) at = (at + 1) & (larger.size() - 1);
      larger[at] = slot;
    }
    slots_ = std::move(larger);
  }

  std::vector<Word> words_;
  std::vector<Slot> slots_ = std::vector<Slot>(4);
};

}  // namespace rectiflow
