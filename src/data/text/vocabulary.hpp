#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "data/sheet.hpp"

namespace rectiflow {

/// The distinct texts of one column. Its index holds no text and allocates no nodes, which a standard map would spend
/// most of a read on.
class Vocabulary {
 public:
  /// The cell that stands for `text`, which is on `line`.
  [[nodiscard]] double add(std::string_view text, std::size_t line) {
    const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>()(text));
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
    return Sheet::cell_of_word(word);
  }

  [[nodiscard]] bool empty() const { return words_.empty(); }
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
