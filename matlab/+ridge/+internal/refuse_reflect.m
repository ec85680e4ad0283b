function refuse_reflect(word)
% Libraries disagree about the border of this name.
if ischar(word) && strncmpi(word, 'reflect', 7)
    error('ridge:argument', ['''%s'' is not a border here: SciPy''s is ''symmetric'' ' ...
          '(b a | a b c), and NumPy''s and PyTorch''s is ''mirror'' (c b | a b c)'], word);
end
end
